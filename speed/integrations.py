"""One head through the features that serve other tools: the guard, MONAI Label, ONNX and DICOM SEG."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import monai_ood
from monai_ood.data.finding import find_cases
from monai_ood.data.phantoms import write_phantom_task
from monai_ood.guard import OODGuardd
from speed.tools import STEPS, print_hardware, print_table, quiet, run_module, seconds, write_head, write_series

_SIDES = (80, 256)
_FINEST_GRID = {"preprocessing#spacing": 1.5, "preprocessing#size": [112, 168, 160]}  # what whole heads of 1 mm get


def integrations() -> None:
    """Seconds for a small and a large head, with the model loaded; the median of three."""
    print_hardware("cpu")
    with tempfile.TemporaryDirectory() as folder, quiet():
        work, model = Path(folder), Path(folder, "model")
        write_phantom_task(work, train=20, test=0, size=80, dims=3)
        detector = monai_ood.fit(work / "train", "brain_mri_3d", out=model, steps=STEPS, overrides=_FINEST_GRID)
        (work / "studies").mkdir()  # left empty, or the server would score them meanwhile
        heads = {side: write_head(work / f"{side}.nii.gz", side) for side in _SIDES}
        for side in _SIDES:
            write_series(work / f"dicom{side}", side)
        exporting = seconds(partial(_export, model, work / "model.onnx"))
        guard, graph = OODGuardd("image", detector), _graph(detector, work / "model.onnx")
        with _label_client(model, work / "studies") as client:
            jobs: dict[str, Callable[[int], object]] = {
                "`Detector.score`, to the map": lambda side: detector.score(heads[side]).map,
                "The guard's transform": lambda side: guard({"image": heads[side]}),
                "Preprocessing and ONNX Runtime": lambda side: graph(heads[side]),
                "MONAI Label, from upload to mask": lambda side: client.infer("ood", "any", {}, file=str(heads[side])),
                "DICOM to DICOM SEG": lambda side: monai_ood.score(
                    detector, work / f"dicom{side}", work / "out", dicom_seg=True, report=False
                ),
            }
            rows = [[name, *(_typical(partial(job, side)) for side in _SIDES)] for name, job in jobs.items()]
        assert any(work.glob("out/dicom_seg/*")), "no segmentation was written, so its time means nothing"
    print_table(["", *(f"{side}³" for side in _SIDES)], rows)
    print(f"Exporting to ONNX: {exporting:.0f} s")


def _typical(job: Callable[[], object]) -> str:
    return f"{median(seconds(job) for _ in range(3)):.2f}"


def _export(model: Path, file: Path) -> None:
    run_module("monai.bundle", "onnx_export", "--args_file", "configs/onnx.json", "--filepath", file, folder=model)


def _graph(detector: monai_ood.Detector, file: Path) -> Callable[[Path], object]:
    import onnxruntime

    session, prepare = onnxruntime.InferenceSession(file), detector.preprocessing
    return lambda path: session.run(None, {"image": prepare(prepare.read(find_cases(path).cases[0])).items.numpy()})


@contextmanager
def _label_client(model: Path, studies: Path) -> Iterator[Any]:
    from monailabel.client import MONAILabelClient

    words = [sys.executable, "-u", "-m", "monai_ood", "label", str(model), "--studies", str(studies), "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            url = next(found[0] for line in server.stdout or () if (found := re.search(r"http://\S+", line)))
            yield MONAILabelClient(url, str(studies.parent))
        finally:
            server.terminate()
