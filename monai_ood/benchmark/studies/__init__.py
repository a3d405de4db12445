"""Closer looks at a benchmark's fitted models. Each writes a table, and most a picture."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from monai_ood.benchmark.plan import Run, run_folder
from monai_ood.benchmark.studies.fitted import Fitted
from monai_ood.benchmark.studies.guarding import guarded_segmenter
from monai_ood.benchmark.studies.likelihood import likelihood
from monai_ood.benchmark.studies.noise import noise_levels, noise_protocol
from monai_ood.benchmark.studies.reconstruction import latents, reconstruction
from monai_ood.benchmark.tables import write_csv
from monai_ood.errors import InputError, about
from monai_ood.model.detector import Detector
from monai_ood.support.console import say

STUDIES: dict[str, Callable[..., list[dict[str, Any]]]] = {
    study.__name__: study
    for study in (noise_protocol, noise_levels, likelihood, reconstruction, latents, guarded_segmenter)
}
_SHARED = ("study", "task", "methods", "others")


def check_studies(plan: Mapping[str, Any]) -> None:
    """Before hours are spent on the fits."""
    for name, settings in plan.get("studies", {}).items():
        with about(f"the study {name!r}"):
            if not re.fullmatch(r"[\w-]+", name) or not isinstance(settings, Mapping):
                raise InputError("it needs a name of letters, digits, _ and -, and settings")
            if settings.get("study") not in STUDIES:
                raise InputError(f"its `study` must be one of {', '.join(STUDIES)}")
            methods = settings.get("methods")
            if settings.get("task") not in plan["tasks"] or not methods or set(methods) - set(plan["methods"]):
                raise InputError("its `task` and `methods` must be among the plan's")
            own = list(inspect.signature(STUDIES[settings["study"]]).parameters)[2:]
            if unknown := set(settings) - {*_SHARED, *own}:
                raise InputError(f"it has an unknown setting: {', '.join(sorted(unknown))}")


def run_studies(plan: Mapping[str, Any], runs: Sequence[Run], out: Path, load: Callable[[Path], Detector]) -> None:
    """On the first seed's models. A study is left out unless all its methods are among `runs`."""
    for name, settings in plan.get("studies", {}).items():
        of_task = {run.label: run for run in runs if run.task == settings["task"] and run.seed == 0}
        if set(settings["methods"]) - set(of_task):
            continue
        say(f"Study: {name}")
        chosen, others = [of_task[label] for label in settings["methods"]], settings.get("others", {})
        with about(f"the study {name!r}"):
            models = [Fitted(run, load(run_folder(out, run) / "model"), others) for run in chosen]
            options = {key: value for key, value in settings.items() if key not in _SHARED}
            rows = STUDIES[settings["study"]](models, out / "studies" / f"{name}.png", **options)
        write_csv(out / "studies" / f"{name}.csv", rows)
