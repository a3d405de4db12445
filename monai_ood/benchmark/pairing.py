"""Differences in AUROC between methods, on the same resampled subjects.

Two methods meet the same hard and easy cases, so their own intervals may overlap where the difference is clear.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from monai_ood.benchmark.plan import Run, run_folder
from monai_ood.data.task import NORMAL
from monai_ood.metrics.detection import ranked, with_intervals
from monai_ood.support.storage import atomic_file

_OUTCOMES = "outcomes.json"
Pairs = dict[tuple[str, str, str], dict[str, Any]]  # by task, kind and method


def write_outcomes(folder: Path, outcomes: Sequence[Any]) -> None:
    columns = {name: [getattr(item, name) for item in outcomes] for name in ("kind", "subject", "score")}
    with atomic_file(folder / _OUTCOMES) as partial:
        partial.write_text(json.dumps(columns), "utf-8")


def auroc_difference(
    pairs: Sequence[tuple[np.ndarray, np.ndarray]], abnormal: np.ndarray, subjects: np.ndarray
) -> dict[str, Any]:
    """The first scores' AUROC less the second's, averaged over `pairs`, with its 95% interval."""
    counts = [[ranked(scores, abnormal) for scores in pair] for pair in pairs]

    def measure(weights: np.ndarray) -> dict[str, float]:
        return {"difference": float(np.mean([one(weights).auroc() - other(weights).auroc() for one, other in counts]))}

    return with_intervals(measure, subjects)


def paired(runs: Sequence[Run], out: Path) -> Pairs:
    """Each method against its task's first, seed by seed, wherever both scored the same cases."""
    tasks: dict[str, dict[str, dict[int, Any]]] = defaultdict(lambda: defaultdict(dict))
    for run in runs:
        if (path := run_folder(out, run) / _OUTCOMES).exists():
            tasks[run.task][run.label][run.seed] = json.loads(path.read_bytes())
    pairs = {}
    for task, methods in tasks.items():
        (against, first), *others = methods.items()
        cases = next(iter(first.values()))
        kinds, subjects = np.array(cases["kind"]), np.array(cases["subject"])
        for label, seeds in others:
            same = [seed for seed in seeds if seed in first and seeds[seed] | {"score": 0} == cases | {"score": 0}]
            for kind in sorted(set(cases["kind"]) - {NORMAL}) if same else ():
                chosen = np.isin(kinds, [kind, NORMAL])
                scores = [(np.array(seeds[n]["score"])[chosen], np.array(first[n]["score"])[chosen]) for n in same]
                difference = auroc_difference(scores, kinds[chosen] == kind, subjects[chosen])
                pairs[task, kind, label] = {"against": against} | difference
    return pairs
