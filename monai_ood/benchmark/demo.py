"""The whole job on generated phantoms."""

from pathlib import Path

from matplotlib.figure import Figure

from monai_ood.api import evaluate, fit
from monai_ood.data.phantoms import write_phantom_task
from monai_ood.errors import InputError
from monai_ood.model.detector import Detector
from monai_ood.report.summary import summary_lines
from monai_ood.support.console import say

_STEPS = 500
_MARKER = ".monai-ood-demo"


def run_demo(out: Path, steps: int | None = None) -> None:
    data, model, results, picture = (out / name for name in ("phantoms", "model", "results", "demo.png"))
    if not (out / _MARKER).exists() and any(path.exists() for path in (data, model, results, picture)):
        raise InputError(f"{out}: it holds files that the demo would overwrite; choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARKER).touch()
    write_phantom_task(data)
    detector = fit(data / "train", "brain_mri_2d", out=model, overwrite=True, steps=steps or _STEPS)
    say("\n".join(summary_lines(evaluate(model, data, results, maps=True))))
    _draw(detector, [*sorted(data.glob("test/lesion/*"))[:4], *sorted(data.glob("test/normal/*"))[:2]]).savefig(picture)
    say(f"The scores are in {results}, and a picture of what was found is {picture}")


def _draw(detector: Detector, paths: list[Path]) -> Figure:
    figure = Figure((1.9 * len(paths), 4.2), dpi=100, layout="constrained")
    for result, (above, below) in zip(detector.score_all(paths), figure.subplots(2, len(paths)).T, strict=True):
        above.imshow(detector.preprocessing.read(result.case)[0], cmap="gray")
        above.set_title(f"{result.case.files[0].parent.name}: p = {result.p_value:.3f}", fontsize=10)
        if result.findings:
            above.contour(result.mask, [0.5], colors="red", linewidths=1)
        below.imshow(result.map, cmap="inferno", vmin=0, vmax=1)
        below.set_title("flagged" if result.is_ood else "not flagged", fontsize=10)
        above.set_axis_off()
        below.set_axis_off()
    return figure
