"""Saves a tiny model of each bundle, with two inputs and their results. Run it once for each new format version."""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np

from monai_ood import Detector
from monai_ood.cells.drawing import draw_crop
from monai_ood.data.ct_phantoms import write_ct_task
from monai_ood.data.phantoms import write_phantom_task
from monai_ood.model.folder import FITTED, FORMAT_VERSION, RECIPE, WEIGHTS
from tests.cells.files import save
from tests.eeg.signals import background, with_burst, write_edf
from tests.support import quick_fit, write_rows
from tests.tiny_dino import write_tiny_dino

HERE = Path(__file__).parent
TINY = {"network_def#channels": [4, 4], "network_def#decoder_channels": [4, 4], "batch_size": 8}


def tiny_fit(train, bundle, steps, **options):
    with tempfile.TemporaryDirectory() as work:
        own = {"pretrained": str(write_tiny_dino(Path(work)))} if bundle == "medical_image" else {}
        return quick_fit(train, bundle, steps, TINY | own, **options)


def outcomes(folder):
    results = Detector.load(folder, "cpu").score_all(sorted((folder / "inputs").iterdir()))
    return [
        {"score": r.score, "p_value": r.p_value, "map": float(np.log(np.linalg.norm(r.map))), **r.parts}
        for r in results
    ]


def _heads(work, dims):
    write_phantom_task(work, train=40, test=1, size=32 if dims == 2 else 20, dims=dims)
    return work / "train", sorted(work.glob("test/*/*"))


def _abdomens(work):
    write_ct_task(work, train=20, test=1, size=24)
    return work / "train", [work / f"test/{kind}/000.nii" for kind in ("normal", "lesion")]


def _cells(work):
    kinds = ["round", "lobed"] * 31
    paths = [save(draw_crop(kind, seed), work / f"{seed}.png") for seed, kind in enumerate(kinds)]
    rows = [{"image": path.name, "class": kind} for path, kind in zip(paths, kinds, strict=True)]
    return write_rows(work / "train.csv", rows[2:]), paths[:2]


def _recordings(work):
    signals = background(120, 0), background(12, 1), with_burst(background(12, 2), 4, 4)
    train, *inputs = (write_edf(work / f"{number}.edf", values) for number, values in enumerate(signals))
    return train, inputs


DATA = {
    "natural_image": lambda work: _heads(work, 2),
    "brain_mri_2d": lambda work: _heads(work, 2),
    "brain_mri_3d": lambda work: _heads(work, 3),
    "medical_image": lambda work: _heads(work, 2),
    "volume": _abdomens,
    "blood_cell": _cells,
    "eeg": _recordings,
}

if __name__ == "__main__":
    for bundle, write_data in DATA.items():
        folder = HERE / f"format_{FORMAT_VERSION}" / bundle
        for name in ("models", "inputs"):
            (folder / name).mkdir(parents=True)
        with tempfile.TemporaryDirectory() as work:
            train, inputs = write_data(Path(work))
            tiny_fit(train, bundle, 60, out=Path(work, "model"))
            for name in (RECIPE, WEIGHTS, FITTED):
                shutil.copy(Path(work, "model", name), folder / name)
            for number, path in enumerate(inputs):
                shutil.copy(path, folder / "inputs" / f"{number}{''.join(path.suffixes)}")
        (folder / "expected.json").write_text(json.dumps(outcomes(folder), indent=2) + "\n")
