"""Generated CTs of the abdomen, and the mistakes that pipelines make with such scans."""

from collections.abc import Callable
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

from monai_ood.support.tables import write_table

_WIDTH = 400.0  # mm
ABDOMEN, PELVIS = (-120.0, 130.0), (-360.0, -130.0)  # in mm above the kidneys
# Hounsfield units, then the centre and the radii in mm along the right, anterior and superior axes.
_ORGANS = (
    (-850, (70, 0, 230), (62, 75, 135)),  # lungs
    (-850, (-72, -5, 225), (55, 70, 130)),
    (110, (-20, 35, 150), (50, 42, 45)),  # heart
    (100, (55, 10, 65), (75, 68, 65)),  # liver
    (105, (-88, -35, 60), (30, 38, 48)),  # spleen
    (20, (-45, 35, 55), (38, 28, 40)),  # stomach
    (-900, (-42, 48, 60), (22, 12, 25)),
    (170, (62, -42, -15), (25, 25, 52)),  # kidneys
    (170, (-62, -42, 0), (25, 25, 52)),
    (190, (-12, -12, 30), (11, 11, 190)),  # aorta
    (50, (32, -72, -50), (26, 18, 400)),  # muscles
    (50, (-32, -72, -50), (26, 18, 400)),
    (350, (0, -48, 100), (20, 22, 340)),  # spine
    (450, (95, -25, -190), (16, 52, 60)),  # pelvis
    (450, (-95, -25, -190), (16, 52, 60)),
    (50, (70, -60, -260), (60, 32, 80)),
    (50, (-70, -60, -260), (60, 32, 80)),
    (400, (88, 0, -300), (25, 25, 60)),
    (400, (-88, 0, -300), (25, 25, 60)),
    (10, (0, 25, -270), (38, 34, 32)),  # bladder
)


def abdomen(
    random: np.random.Generator, size: int = 96, span: tuple[float, float] = ABDOMEN, lesion: bool = False
) -> tuple[nib.Nifti1Image, np.ndarray]:
    """A scan with `size` pixels a side, and the mask of its lesion. Build, slices and both ends vary."""
    pixel = _WIDTH / size * random.uniform(0.9, 1.1)
    spacing = np.array([pixel, pixel, pixel * random.choice([1.0, 1.25, 1.6])])
    low, high = span + random.uniform(-30, 30, 2)
    across, build = (np.arange(size) - size / 2) * pixel, random.uniform(0.88, 1.08) * random.uniform(0.96, 1.04, 3)
    x, y, z = np.meshgrid(across, across, np.arange(low, high, spacing[2]), indexing="ij", sparse=True)
    x, y, z = (x - random.uniform(-10, 10)) / build[0], (y - random.uniform(-20, 20)) / build[1], z / build[2]

    def texture(mm: float) -> np.ndarray:
        noise = ndimage.gaussian_filter(random.normal(size=(size, size, z.size)), mm / spacing)
        return noise / noise.std()

    def within(centre: np.ndarray, radii: np.ndarray) -> np.ndarray:
        return ((x - centre[0]) / radii[0]) ** 2 + ((y - centre[1]) / radii[1]) ** 2 + ((z - centre[2]) / radii[2]) ** 2

    ragged, loops, fat = 0.08 * texture(15), texture(8), random.uniform(1.08, 1.22)
    trunk = np.hypot(x / 140, y / (98 + 0.04 * z)) + 0.1 * ragged
    bowel = (trunk < 0.8) & (y > -10) & (z < 30)
    layers = [trunk > fat, trunk > 1, trunk > 0.92, bowel & (loops > 1.7), bowel & (loops > 0.4)]
    values = np.select(layers, [-1000.0, -100, 50, -900, 40], -90)
    for units, centre, radii in _ORGANS:
        organ = within(centre + random.uniform(-4, 4, 3), radii * random.uniform(0.9, 1.1, 3)) + ragged < 1
        values[organ & (trunk < 0.95)] = units + random.normal(0, 8)
    values[(np.abs(trunk - 0.96) < 0.04) & (z > 20) & ((z + 0.4 * y) % 32 < 12)] = 400  # ribs
    mask = lesion & (within(np.array([60, 10, 55]) + random.uniform(-20, 20, 3), random.uniform(13, 22, 3)) < 1)
    values[mask] = random.choice([20, 190])
    values = ndimage.gaussian_filter(values, 0.5) + random.normal(0, random.uniform(6, 14), values.shape)
    return nib.Nifti1Image(values.round().clip(-1024).astype(np.int16), np.diag([*spacing, 1])), mask


def _values(change: Callable[[np.ndarray], np.ndarray]) -> Callable[[nib.Nifti1Image], nib.Nifti1Image]:
    return lambda scan: nib.Nifti1Image(change(np.asarray(scan.dataobj)), scan.affine)


MISTAKES = {
    "no_intercept": _values(lambda values: values + 1024),
    "doubled": _values(lambda values: 2 * values),
    "zero_to_one": _values(lambda values: ((values - values.min()) / np.ptp(values)).astype(np.float32)),
    "prone": _values(lambda values: values[::-1, ::-1]),
    "upside_down": _values(lambda values: values[::-1, :, ::-1]),
    "cut_off": _values(lambda values: values[..., : values.shape[2] // 2]),
    "wrong_spacing": lambda scan: nib.Nifti1Image(scan.dataobj, np.diag([1.6, 1.6, 1.6, 1]) @ scan.affine),
}


def write_ct_task(folder: Path, train: int = 60, test: int = 40, size: int = 96, seed: int = 0) -> None:
    """`train/` with normal abdomens, and a test set with others, pelvises, liver lesions and each of `MISTAKES`."""
    random, rows = np.random.default_rng(seed), []

    def save(name: str, scan: nib.Nifti1Image) -> str:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        nib.save(scan, folder / name)
        return name

    for index in range(train):
        save(f"train/{index:03d}.nii", abdomen(random, size)[0])
    for index in range(test):
        (normal, _), (lesioned, mask) = abdomen(random, size), abdomen(random, size, lesion=True)
        scans = {"normal": normal, "lesion": lesioned, "pelvis": abdomen(random, size, PELVIS)[0]}
        outline = save(f"masks/lesion/{index:03d}.nii.gz", nib.Nifti1Image(mask.astype(np.uint8), lesioned.affine))
        for kind, scan in (scans | {kind: mistake(normal) for kind, mistake in MISTAKES.items()}).items():
            names = {"image": save(f"test/{kind}/{index:03d}.nii", scan), "mask": outline * (kind == "lesion")}
            rows.append(names | {"kind": kind, "subject": f"new{index}", "half": ("tune", "report")[index % 2]})
    write_table(folder / "test.csv", rows)
