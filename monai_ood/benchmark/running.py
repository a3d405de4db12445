"""Carrying out a benchmark's runs. A finished run is not repeated, and an interrupted fit resumes."""

import json
import random
import re
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from monai_ood.api import evaluate, fit
from monai_ood.benchmark.plan import Run
from monai_ood.benchmark.tables import write_results
from monai_ood.bundles import bundle_folder, overlay_file
from monai_ood.console import say
from monai_ood.data.finding import find_cases
from monai_ood.errors import InputError
from monai_ood.storage import atomic_file


def run_benchmark(runs: list[Run], out: Path, device: str = "auto") -> str:
    """Returns the Markdown table. It and the CSV are written again after each run."""
    records, table = [], ""
    for number, run in enumerate(runs, start=1):
        say(f"[{number}/{len(runs)}] {run.task}, {run.label}, seed {run.seed}")
        records.append(_record(run, run_folder(out, run), device))
        table = write_results(records, out)
    return table


def run_folder(out: Path, run: Run) -> Path:
    return out.joinpath(*(re.sub(r"[^\w=+-]+", "_", name) for name in (run.task, run.label, f"seed{run.seed}")))


def _record(run: Run, folder: Path, device: str) -> dict[str, Any]:
    configs = (bundle_folder(run.bundle) / "configs" / "train.yaml", overlay_file("methods", run.method))
    settings = json.loads(json.dumps(asdict(run) | {"configs": [path.read_text("utf-8") for path in configs]}))
    path = folder / "run.json"
    record = json.loads(path.read_bytes()) if path.exists() else {}
    earlier = record.get("run", {})
    if earlier | {"half": run.half} != settings:
        record = _fit(run, folder / "model", device)
        _save(path, record | {"run": settings})
    if earlier != settings or "metrics" not in record:
        metrics = evaluate(folder / "model", run.folder, folder / "results", half=run.half, device=device)
        if metrics["failed"]:
            raise InputError(f"{metrics['failed']:,} test cases failed; see {folder / 'results' / 'scores.csv'}")
        record |= {"run": settings, "metrics": metrics}
        _save(path, record)
    return record


def _fit(run: Run, model: Path, device: str) -> dict[str, Any]:
    task = Path(run.folder)
    inputs: Any = task / (run.train or ("train.csv" if (task / "train.csv").exists() else "train"))
    if run.cases:
        cases = find_cases(inputs).cases
        inputs = random.Random(run.seed).sample(cases, min(run.cases, len(cases)))
    start, processor = time.perf_counter(), time.process_time()
    detector = fit(
        inputs, run.bundle, method=run.method, score=run.score, out=model, overwrite=True, seed=run.seed,
        simple=[task / name for name in run.simple] or None, steps=run.steps, device=device, overrides=run.set,
    )  # fmt: skip
    times = {"fit_seconds": time.perf_counter() - start, "fit_cpu_seconds": time.process_time() - processor}
    return {"steps": detector.about["training"]["steps"], **{name: round(value, 1) for name, value in times.items()}}


def _save(path: Path, record: dict[str, Any]) -> None:
    with atomic_file(path) as partial:
        partial.write_text(json.dumps(record, indent=2), "utf-8")
