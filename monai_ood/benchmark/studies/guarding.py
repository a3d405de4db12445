"""Whether a guard flags the inputs on which a segmenter fails."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np
import torch
from monai import transforms
from monai.losses import DiceCELoss
from monai.networks.nets import UNet
from torch import Tensor

from monai_ood.benchmark.studies.fitted import Fitted
from monai_ood.data.reading import read_case, read_mask
from monai_ood.data.task import NORMAL, Task, kind_of
from monai_ood.guard.verdict import Guard
from monai_ood.support.console import progress
from monai_ood.transforms import Augmentation
from monai_ood.transforms.orientation import orient
from monai_ood.transforms.resampling import Window

_SIDE, _MM = 64, 4.0  # of the segmenter's grid


class Scan(NamedTuple):
    both: Tensor  # the values and the outline, along the right, anterior and superior axes
    spacing: np.ndarray


Spoiler = Callable[[Scan, int], Scan]


def _of_values(transform: Callable[[int, float], Any]) -> Spoiler:
    """`transform` is made from the grade and the scan's mean."""

    def spoil(scan: Scan, grade: int) -> Scan:
        made = transform(grade, scan.both[0].mean().item())
        if isinstance(made, transforms.Randomizable):
            made.set_random_state(int(scan.both[0].sum().item()) % 2**31)
        return scan._replace(both=torch.cat([torch.as_tensor(made(scan.both[:1])).as_subclass(Tensor), scan.both[1:]]))

    return spoil


def _tilted(scan: Scan, grade: int) -> Scan:
    turn = transforms.Rotate((np.radians(10 * 3 ** (grade - 1)), 0, 0), padding_mode="zeros")
    return scan._replace(both=torch.as_tensor(turn(scan.both)).as_subclass(Tensor).float())


SPOILERS: dict[str, Spoiler] = {
    "noise": _of_values(lambda grade, mean: transforms.RandRicianNoise(1, std=mean * 3**grade / 15, sample_std=False)),
    "bias field": _of_values(lambda grade, _: transforms.RandBiasField(2, (-0.3 * grade, 0.3 * grade), prob=1)),
    "blur": _of_values(lambda grade, _: transforms.GaussianSmooth(0.5 * 2 ** (grade - 1) + 0.25)),
    "contrast": _of_values(lambda grade, _: transforms.AdjustContrast(1 + 0.3 * 2 ** (grade - 1))),
    "tilt": _tilted,
    "cut off": lambda scan, grade: scan._replace(both=scan.both[..., : round(scan.both.shape[3] * (0.9 - grade / 10))]),
    "voxel spacing": lambda scan, grade: scan._replace(spacing=scan.spacing * (1 - 0.05 * 2**grade)),
    "flipped axes": lambda scan, grade: scan._replace(both=scan.both.flip([[2], [3], [2, 3]][grade - 1])),
}


def guarded_segmenter(
    models: Sequence[Fitted], picture: Path, outlines: str = "outlines/{}.nii.gz", steps: int = 600
) -> list[dict[str, Any]]:
    """A small UNet learns the outlines of the `tune` half's normal cases. The other half is spoiled in three grades.

    `outlines` is each one's path in the task's folder, with `{}` for its image's name without suffixes.
    """
    run, device = models[0].run, models[0].detector.device
    tune, report = (_scans(Path(run.folder), half, outlines, models[0]) for half in ("tune", "report"))
    dice, guards = _segmenter(tune, steps, device), {model.label: Guard(model.detector) for model in models}
    clean, rows = [dice(scan) for scan in report], []
    graded = [(name, grade) for name in SPOILERS for grade in (1, 2, 3)]
    for name, grade in progress([("none", 0), *graded], "Spoiling", "kind"):
        scans = [SPOILERS[name](scan, grade) if grade else scan for scan in report]
        dices = np.array([dice(scan) for scan in scans])
        lost = (clean - dices).clip(0)
        for label, guard in guards.items():
            images = (nib.Nifti1Image(own.both[0].numpy(), np.diag([*own.spacing, 1])) for own in scans)
            flagged = np.array([guard(image).is_ood for image in images])
            found = {
                "dice": dices.mean(),
                "flagged": flagged.mean(),
                "lost": lost.sum(),
                "lost_flagged": lost @ flagged,
            }
            rows.append({"method": label, "spoiled_by": name, "grade": grade} | found)
    for label in guards:
        sums = {key: sum(row[key] for row in rows if row["method"] == label) for key in ("lost", "lost_flagged")}
        rows.append({"method": label, "spoiled_by": "all"} | sums)
    return [row | {"share_of_loss_flagged": row["lost_flagged"] / row["lost"] if row["lost"] else None} for row in rows]


def _scans(folder: Path, half: str, outlines: str, model: Fitted) -> list[Scan]:
    scans = []
    for case in Task(folder, half).cases(model.detector.preprocessing):
        if kind_of(case) == NORMAL:
            image = read_case(case, 3)
            outline = read_mask(folder / outlines.format(case.files[0].name.partition(".")[0]), image)
            oriented = orient(torch.stack([image.as_tensor()[0], outline.float()]), image.affine.numpy())
            scans.append(Scan(oriented.values, oriented.spacing))
    return scans


def _segmenter(scans: Sequence[Scan], steps: int, device: torch.device) -> Callable[[Scan], float]:
    """Gives a function from a scan to the Dice that the trained network reaches on it."""

    def prepared(scan: Scan) -> Tensor:
        values, outline = Window(scan.both.shape[1:], [_SIDE] * 3, (_MM / scan.spacing).tolist()).take(scan.both)
        return torch.stack([values / values[values > values.mean()].mean(), outline]).to(device)

    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        network, data = UNet(3, 1, 1, (8, 16, 32, 64), (2, 2, 2)).to(device), torch.stack(list(map(prepared, scans)))
        optimiser, loss = torch.optim.Adam(network.parameters(), 0.01), DiceCELoss(sigmoid=True)
        moved = Augmentation(flip_axes=[0], degrees=10, zoom=0.08, shift=0.1)
        for step in progress(range(steps), "Training the segmenter", "step"):
            values, outlines = moved(data[torch.randint(len(data), (2,))]).split(1, 1)
            loss(network(values), (outlines > 0.5).float()).backward()
            optimiser.param_groups[0]["lr"] = 0.01 * (1 - step / steps)
            optimiser.step()
            optimiser.zero_grad()

    @torch.no_grad()
    def dice(scan: Scan) -> float:
        values, outline = prepared(scan)
        found, truth = network.eval()(values[None, None])[0, 0] > 0, outline > 0.5
        return (2 * (found & truth).sum() / (found.sum() + truth.sum()).clamp(min=1)).item()

    return dice
