"""A benchmark's plan, expanded into runs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import yaml

from monai_ood.bundles import bundle_folder, overlay_file
from monai_ood.errors import InputError

CORE_METHODS = ("incp", "bigeminal", "incp_gaussian", "vae")


@dataclass(frozen=True)
class Run:
    """One fit and its evaluation. A plan sets the fields from `bundle` on, for a task, for a method or for all.

    Attributes:
        folder: the task's folder, by default its name.
        train: the training data within it; by default `train.csv`, or else `train/`.
        cases: train on only this many cases, drawn at random.
        subjects: train on only this range of the subjects, in a random order: `[0, 30]`, or `[30, null]`.
        examples: also learn from so many abnormal cases of the `tune` half, drawn at random.
        shown: the kinds that those are drawn from; by default all.
        start: go on from the model of this method of the same task, which must come earlier.
        generated: the task is generated CTs of the abdomen, and needs no folder.
        simple: simple sets, relative to the task's folder.
        kinds: test only on these abnormal kinds.
        changes: also test on these simulated changes of the normal test heads.
        reasons: the right reason for a flag, by kind.
        set: overrides of the bundle's config.
        published: figures to show beside the measured ones, by kind: `{mnist: {auroc: 0.97}}`.
        pooled: also give a row for all abnormal kinds together.
        report: whether to write each run's HTML report; by default as the bundle says.
    """

    task: str
    label: str
    seed: int
    folder: str
    bundle: str = "natural_image"
    method: str = "incp"
    score: str | None = None
    train: str | None = None
    cases: int | None = None
    subjects: Sequence[int | None] = ()
    examples: int = 0
    shown: Sequence[str] = ()
    start: str | None = None
    generated: bool = False
    simple: Sequence[str] = ()
    steps: int | None = None
    half: str | None = None
    kinds: Sequence[str] = ()
    changes: Sequence[str] = ()
    reasons: Mapping[str, str] = field(default_factory=dict)
    set: Mapping[str, Any] = field(default_factory=dict)
    published: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    pooled: bool = False
    report: bool | None = None


def run_folder(out: Path, run: Run) -> Path:
    return out.joinpath(*(re.sub(r"[^\w=+-]+", "_", name) for name in (run.task, run.label, f"seed{run.seed}")))


def plan_for_task(folder: Path, bundle: str, methods: Sequence[str] | None) -> tuple[dict[str, Any], Path]:
    folder = folder.resolve()
    return {"tasks": {folder.name: {"bundle": bundle}}, "methods": list(methods or CORE_METHODS)}, folder.parent


def load_plan(plan: str | Mapping[str, Any]) -> dict[str, Any]:
    """A shipped plan by name, or a YAML file, with `tasks` and `methods` as settings by name."""
    try:
        content = dict(yaml.safe_load(overlay_file("benchmarks", plan).read_bytes()) if isinstance(plan, str) else plan)
        return content | {"tasks": _named(content["tasks"]), "methods": _named(content["methods"])}
    except (yaml.YAMLError, KeyError, TypeError) as error:
        raise InputError(f"{plan}: a plan is a YAML file with `tasks` and `methods` ({error})") from error


def read_plan(
    plan: str | Mapping[str, Any],
    root: Path,
    methods: Sequence[str] | None = None,
    tasks: Sequence[str] | None = None,
    seeds: int | None = None,
    **forced: Any,
) -> list[Run]:
    """Every task with every method and seed; a task's own `methods`, and a method's own `tasks`, restrict that."""
    shared = load_plan(plan)
    all_tasks, all_methods, planned_seeds = shared.pop("tasks"), shared.pop("methods"), shared.pop("seeds", 1)
    shared.pop("studies", None)
    runs = []
    for task, of_task in _chosen(all_tasks, tasks).items():
        labels = _chosen(all_methods, of_task.pop("methods", None))
        for label, of_method in _chosen(all_methods, methods).items():
            layers = [
                {"folder": task, "method": label},
                shared,
                of_task,
                of_method,
                {k: v for k, v in forced.items() if v},
            ]
            settings = {key: value for layer in layers for key, value in layer.items()}
            settings["set"] = {key: value for layer in layers for key, value in layer.get("set", {}).items()}
            settings["folder"] = str(root / settings["folder"])
            if label in labels and task in settings.pop("tasks", [task]):
                runs += [_checked(task, label, seed, settings) for seed in range(seeds or planned_seeds)]
    if not runs:
        raise InputError("the plan has no run of those tasks with those methods")
    if len({run_folder(Path(), run) for run in runs}) < len(runs):
        raise InputError("two of the plan's names differ only in punctuation, so their runs would share a folder")
    return runs


def _named(entries: Any) -> dict[str, dict[str, Any]]:
    return {name: dict(entries[name] or {}) if isinstance(entries, Mapping) else {} for name in entries}


def _chosen(entries: dict[str, Any], names: Sequence[str] | None) -> dict[str, Any]:
    if unknown := [name for name in names or () if name not in entries]:
        raise InputError(f"the plan has no {unknown[0]!r}; it has {', '.join(entries)}")
    return {name: entries[name] for name in names or entries}


def _checked(task: str, label: str, seed: int, settings: dict[str, Any]) -> Run:
    if unknown := set(settings) - {item.name for item in fields(Run)[3:]}:
        raise InputError(f"the plan has an unknown setting: {', '.join(sorted(unknown))}")
    run = Run(task, label, seed, **settings)
    bundle_folder(run.bundle)
    overlay_file("methods", run.method)
    if run.score:
        overlay_file("scores", run.score)
    if run.examples and run.half != "report":
        raise InputError("examples come from the tune half, so a run with them must test on `half: report`")
    if not (run.generated or Path(run.folder).is_dir()):
        raise InputError(f"{run.folder}: no such task; give the folder that holds the tasks with --tasks")
    return run
