"""Carrying out a benchmark's runs. A finished run is not repeated, and an interrupted fit resumes."""

import json
import time
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from monai_ood.api import build_trainer, run_evaluator
from monai_ood.benchmark.changed_task import changed_cases
from monai_ood.benchmark.pairing import paired, write_outcomes
from monai_ood.benchmark.plan import Run, run_folder
from monai_ood.benchmark.plots import plot_results
from monai_ood.benchmark.sampling import examples_of, training_cases
from monai_ood.benchmark.sharing import SharedFits
from monai_ood.benchmark.studies import check_studies, run_studies
from monai_ood.benchmark.tables import result_rows, write_results
from monai_ood.bundles import bundle_folder, overlay_file
from monai_ood.data.case import Case
from monai_ood.data.ct_phantoms import write_ct_task
from monai_ood.data.task import NORMAL, Task, kind_of
from monai_ood.errors import InputError, about
from monai_ood.model.detector import Detector
from monai_ood.scores import FoldScore, SingleStatistic
from monai_ood.support.console import say
from monai_ood.support.storage import atomic_file
from monai_ood.transforms import Preprocessing


class Options(NamedTuple):
    """What the caller decides, and a plan cannot."""

    device: str = "auto"
    keep_training_data: bool = False
    trust_code: bool = False


class _PlannedTask(Task):
    """With the run's `kinds` only, and with its `changes`, which are written to `scratch`."""

    def __init__(self, run: Run, scratch: Path) -> None:
        super().__init__(run.folder, run.half)
        self.kinds, self.changes, self.scratch = run.kinds, run.changes, scratch

    def cases(self, preprocessing: Preprocessing) -> list[Case]:
        cases = [
            case for case in super().cases(preprocessing) if not self.kinds or kind_of(case) in (NORMAL, *self.kinds)
        ]
        if missing := set(self.kinds) - set(map(kind_of, cases)):
            raise InputError(f"{self.folder}: no test case is of the kind {min(missing)!r}")
        normal = [case for case in cases if kind_of(case) == NORMAL]
        return cases + (changed_cases(normal, self.changes, self.scratch) if self.changes else [])


def run_benchmark(plan: Mapping[str, Any], runs: list[Run], out: Path, options: Options) -> str:
    """Returns the Markdown table. It and the CSV are written again after each run."""
    check_studies(plan)
    runs = [_with_its_task(run, out) for run in runs]
    rows, fits = [], SharedFits(options.trust_code)
    for number, run in enumerate(runs, start=1):
        say(f"[{number}/{len(runs)}] {run.task}, {run.label}, seed {run.seed}")
        with about(run.label):
            record = _record(run, run_folder(out, run), fits, options)
        rows += result_rows(run, record)
        write_results(rows, out)
    plot_results(rows, out / "results.png")
    table = write_results(rows, out, paired(runs, out))
    run_studies(plan, runs, out, lambda model: Detector.load(model, options.device, options.trust_code))
    return table


def _with_its_task(run: Run, out: Path) -> Run:
    if not run.generated:
        return run
    if not ((folder := run_folder(out, run).parents[1] / "generated") / "test.csv").exists():
        write_ct_task(folder)
    return replace(run, folder=str(folder))


def _record(run: Run, folder: Path, fits: SharedFits, options: Options) -> dict[str, Any]:
    configs = (bundle_folder(run.bundle) / "configs" / "train.yaml", overlay_file("methods", run.method))
    settings = json.loads(json.dumps(asdict(run) | {"configs": [path.read_text("utf-8") for path in configs]}))
    del settings["published"], settings["report"], settings["reasons"], settings["pooled"]  # they change no result
    path = folder / "run.json"
    record = json.loads(path.read_bytes()) if path.exists() else {}
    earlier = record.get("run", {})
    if earlier | {name: settings[name] for name in ("half", "kinds", "changes")} != settings:
        record = _fit(run, folder / "model", fits, options)
        _save(path, record | {"run": settings})
    fits.offer(folder / "model", record)
    if earlier != settings or "metrics" not in record:
        values: dict[str, Any] = {
            "half": run.half,
            "report": run.report,
            "device": options.device,
            "trust_code": options.trust_code,
        }
        values["dataset"] = _PlannedTask(run, folder.parents[1] / "changed")
        began = time.perf_counter()
        done = run_evaluator("evaluate", folder / "model", run.folder, folder / "results", values).context
        if done.failed:
            raise InputError(f"{done.failed:,} test cases failed; see {folder / 'results' / 'scores.csv'}")
        write_outcomes(folder, done.outcomes)
        record |= {"run": settings, "metrics": done.metrics}
        record["files_a_second"] = round(done.scored / (time.perf_counter() - began), 1)
        _save(path, record)
    return record


def _fit(run: Run, model: Path, fits: SharedFits, options: Options) -> dict[str, Any]:
    task = Path(run.folder)
    source = task / (run.train or ("train.csv" if (task / "train.csv").exists() else "train"))
    inputs = training_cases(run, source) if run.cases or run.subjects else source
    simple = [task / name for name in run.simple] or None
    values: dict[str, Any] = {"dataset_dir": inputs, "output_dir": model, "overwrite": True, "simple": simple}
    values |= {"steps": run.steps, "seed": run.seed, "device": options.device, "abnormal": examples_of(run)}
    if run.start:
        values["from_model"] = run_folder(model.parents[3], replace(run, label=run.start)) / "model"
    trainer = build_trainer(run.bundle, run.method, run.score, values, run.set)
    trainer.keep_training_data = options.keep_training_data  # whatever the plan says
    reading = {key: value for key, value in run.set.items() if key.startswith(("dataset_dir", "simple", "train#data"))}
    drawn = (run.cases, run.subjects, run.examples, run.shown, run.start)
    record = fits.fit(trainer, (source, drawn, run.bundle, simple, reading))
    score = trainer.detector.scorer
    score = score.members[0] if isinstance(score, FoldScore) else score
    named = f"{'−' * score.negate}{score.name}" if isinstance(score, SingleStatistic) else type(score).__name__
    loss = type(trainer.loss).__name__.removesuffix("Loss") if trainer.steps else "none"
    return {"loss": loss, "score": named} | record


def _save(path: Path, record: dict[str, Any]) -> None:
    with atomic_file(path) as partial:
        partial.write_text(json.dumps(record, indent=2), "utf-8")
