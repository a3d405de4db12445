"""Generated head phantoms, for trying the product where there are no data."""

import csv
from pathlib import Path

import nibabel as nib
import numpy as np
from PIL import Image
from scipy import ndimage

FIELD_OF_VIEW = 200.0  # mm


def phantom(
    random: np.random.Generator, size: int = 64, dims: int = 2, lesion: tuple[float, ...] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """A head with scalp, cortex and ventricles as 8-bit values, and the mask of its lesion.

    In 2D the axes are rows and columns; in 3D right, anterior and superior. `lesion` is a position, from −1 to 1.
    """
    axes = np.stack(np.meshgrid(*[np.linspace(-1, 1, size)] * dims, indexing="ij"), -1)
    points = axes[..., ::-1] if dims == 2 else axes

    def ellipsoid(centre: tuple[float, ...], radii: tuple[float, ...], jitter: float) -> np.ndarray:
        return np.linalg.norm(
            (points - centre[:dims]) / (radii[:dims] * random.uniform(1 - jitter, 1 + jitter, dims)), axis=-1
        )

    def texture(width: float) -> np.ndarray:
        noise = ndimage.gaussian_filter(random.normal(size=(size,) * dims), width * size)
        return noise / noise.std()

    head = ellipsoid((0, 0, 0), (0.68, 0.84, 0.62), 0.05)
    ventricles = np.minimum(*(ellipsoid((side, 0.05, 0.05), (0.07, 0.25, 0.14), 0.2) for side in (-0.1, 0.1)))
    layers = [head > 1, head > 0.93, head > 0.86, head + 0.07 * texture(0.025) > 0.68, ventricles < 1]
    image = np.select(layers, [0, 170, 25, 120, 35], 95) * (1 + 0.03 * texture(0.1))
    mask = np.zeros(image.shape, bool)
    if lesion is not None:
        mask = np.linalg.norm(axes - lesion, axis=-1) / random.uniform(0.13, 0.2) + 0.12 * texture(0.04) < 1
        image = np.where(mask, random.choice([45, 175]) + 6 * texture(0.02), image)
    image = ndimage.gaussian_filter(image, 0.5) + random.normal(0, 3, image.shape)
    return np.abs(image).clip(0, 255).astype(np.uint8), mask


def write_phantom_task(
    folder: Path, train: int = 200, test: int = 20, size: int = 64, dims: int = 2, seed: int = 0
) -> None:
    """`train/` with normal heads, and a test set of normal and lesioned ones with `test.csv` and masks."""
    random, suffix = np.random.default_rng(seed), ".png" if dims == 2 else ".nii.gz"

    def save(name: str, values: np.ndarray) -> str:
        path = folder / f"{name}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        if dims == 2:
            Image.fromarray(values).save(path)
        else:
            nib.save(nib.Nifti1Image(values, np.diag([*[FIELD_OF_VIEW / size] * 3, 1])), path)
        return f"{name}{suffix}"

    for index in range(train):
        save(f"train/{index:03d}", phantom(random, size, dims)[0])
    rows = [("image", "kind", "mask")]
    for index in range(test):
        rows.append((save(f"test/normal/{index:03d}", phantom(random, size, dims)[0]), "normal", ""))
        place = tuple(random.choice([-1, 1], dims) * random.uniform(0.15, 0.3, dims))
        image, mask = phantom(random, size, dims, place)
        mask_name = save(f"masks/lesion/{index:03d}", mask.astype(np.uint8) * 255)
        rows.append((save(f"test/lesion/{index:03d}", image), "lesion", mask_name))
    with (folder / "test.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
