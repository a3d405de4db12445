"""Every feature through Python, the command line and MONAI's bundle runner, on a small and a large generated input."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import monai_ood
from monai_ood.bundles import bundle_folder
from monai_ood.cells.drawing import draw_crop, draw_smear
from monai_ood.data.ct_phantoms import write_ct_task
from monai_ood.data.phantoms import write_phantom_task
from speed.releases import FIRST_RELEASE, checked_out
from speed.tools import STEPS, print_hardware, print_table, quiet, run_module, seconds, write_head, write_series
from tests.cells.files import save, write_slide
from tests.eeg.signals import background, write_edf


class _Job(NamedTuple):
    command: str
    bundle: str
    title: str
    data: Path


def interfaces(beside: str = FIRST_RELEASE) -> None:
    """Seconds for fit, score, evaluate, calibrate and audit. Python's leave out start-up and loading the model."""
    print_hardware("cpu")
    titles = ["Command", "Bundle", "Input", "Python", "`monai.bundle`", "`monai-ood`", f"At {beside}"]
    with tempfile.TemporaryDirectory() as folder, checked_out(beside) as release:
        print_table(titles, _rows(Path(folder), release))
    print(f"`monai-ood --help`: {seconds(partial(run_module, 'monai_ood', '--help')):.2f} s")


def _rows(work: Path, release: Path) -> Iterator[list[str]]:
    for number, job in enumerate(_jobs(work)):
        with quiet():
            if not (model := work / job.bundle).exists():
                monai_ood.fit(work / "normal" / job.bundle / "train", job.bundle, out=model, steps=STEPS)
            times = _times(job, monai_ood.Detector.load(model), model, work / f"out{number}")
        yield [f"`{job.command}`", f"`{job.bundle}`", job.title, *times, _time_then(job, release, work)]


def _time_then(job: _Job, release: Path, work: Path) -> str:
    """With a model that the release has fitted itself."""
    if not (release / "bundles" / job.bundle).exists():
        return ""
    run, model = partial(run_module, "monai_ood", folder=release), release / f"model_{job.bundle}"
    if not model.exists():
        run("fit", work / "normal" / job.bundle / "train", "--bundle", job.bundle, "--steps", STEPS, "--out", model)
    with tempfile.TemporaryDirectory() as out:
        return f"{seconds(partial(run, *_words(job, model), '--out', out)):.1f}"


def _words(job: _Job, model: Path) -> list[object]:
    if job.command in ("fit", "audit"):
        return [job.command, job.data, "--bundle", job.bundle, "--steps", STEPS]
    return [job.command, model, job.data, *["--maps"] * (job.command == "score")]


def _times(job: _Job, detector: monai_ood.Detector, model: Path, out: Path) -> list[str]:
    """A bundle has no config to calibrate or audit."""
    function, maps = getattr(monai_ood, job.command), job.command == "score"
    if job.command in ("fit", "audit"):
        python = partial(function, job.data, job.bundle, out=out / "python", steps=STEPS)
        config = [bundle_folder(job.bundle) / "configs/train.yaml", "--steps", STEPS]
    else:
        python = partial(function, detector, job.data, out / "python", **{"maps": True} if maps else {})
        name = "inference" if maps else job.command
        config = [model / f"configs/{name}.json", "--bundle_root", model, "--maps", maps]
    folders = ["--dataset_dir", job.data, "--output_dir", out / "bundle"]
    bundle = partial(run_module, "monai.bundle", "run", "--config_file", *config, *folders)
    command = partial(run_module, "monai_ood", *_words(job, model), "--out", out / "command")
    ways = (python, None if job.command in ("calibrate", "audit") else bundle, command)
    return [f"{seconds(way):.1f}" if way else "" for way in ways]


def _jobs(work: Path) -> Iterator[_Job]:
    for jobs in (_slices, _heads, _abdomens, _pictures, _cells, _recordings):
        yield from jobs(work)


def _slices(work: Path) -> Iterator[_Job]:
    small, large, job = work / "few", work / "many", partial(_Job, bundle="brain_mri_2d")
    write_phantom_task(work / "normal/brain_mri_2d", train=50, test=0, size=128)
    write_phantom_task(small, train=50, test=1, size=128, seed=1)
    write_phantom_task(large, train=1000, test=500, size=128, seed=2)
    yield job("audit", title="50 slices of 128²", data=small / "train")
    for command in ("fit", "calibrate"):
        yield job(command, title="1,000 slices", data=large / "train")
    yield job("score", title="1 slice", data=small / "test/lesion/000.png")
    yield job("score", title="1,000 slices", data=large / "test")
    yield job("evaluate", title="1,000 slices, with masks", data=large)


def _heads(work: Path) -> Iterator[_Job]:
    task, job = work / "normal/brain_mri_3d", partial(_Job, bundle="brain_mri_3d")
    write_phantom_task(task, train=30, test=10, size=80, dims=3)
    head = write_head(work / "head.nii.gz", 256)
    for patient in range(20):
        write_series(work / "pacs" / f"{patient}", 80, patient)
    yield job("fit", title="30 heads of 80³", data=task / "train")
    yield job("score", title="1 head of 256³, NIfTI", data=head)
    yield job("score", title="20 DICOM series of 80 files", data=work / "pacs")
    yield job("evaluate", title="20 heads of 80³, with masks", data=task)


def _abdomens(work: Path) -> Iterator[_Job]:
    write_ct_task(task := work / "normal/volume", train=20, test=10)
    yield _Job("fit", "volume", "20 CTs", task / "train")
    yield _Job("score", "volume", "1 CT", next(task.glob("test/normal/*")))
    yield _Job("score", "volume", "10 CTs", task / "test/lesion")


def _pictures(work: Path) -> Iterator[_Job]:
    for bundle, count, side in (("medical_image", 100, 224), ("natural_image", 2000, 32)):
        write_phantom_task(task := work / "normal" / bundle, train=200, test=count // 2, size=side, seed=3)
        yield _Job("fit", bundle, f"200 pictures of {side}²", task / "train")
        yield _Job("score", bundle, f"1 picture of {side}²", task / "test/lesion/000.png")
        yield _Job("score", bundle, f"{count:,} pictures", task / "test")


def _cells(work: Path) -> Iterator[_Job]:
    for seed, kind in enumerate(["round", "lobed"] * 30):
        save(draw_crop(kind, seed), work / f"normal/blood_cell/train/{seed}.png")
    yield _Job("fit", "blood_cell", "60 cells", work / "normal/blood_cell/train")
    cells = [("lobed", x, y) for x in range(128, 1024, 256) for y in range(128, 1024, 256)]
    field = draw_smear(cells, 1024, 1024)
    yield _Job("score", "blood_cell", "A field of 1024², 16 cells", save(field, work / "field.png"))
    slide = write_slide(np.tile(field, (5, 5, 1)), work / "slide.tif")
    yield _Job("score", "blood_cell", "A slide of 5120², 400 cells", slide)


def _recordings(work: Path) -> Iterator[_Job]:
    (work / "normal/eeg/train").mkdir(parents=True)
    yield _Job("fit", "eeg", "2 minutes", write_edf(work / "normal/eeg/train/rest.edf", background(120, 0)))
    yield _Job("score", "eeg", "1 minute of 3 channels", write_edf(work / "minute.edf", background(60, 1)))
    yield _Job("score", "eeg", "8 hours", write_edf(work / "night.edf", background(8 * 3600, 2)))
