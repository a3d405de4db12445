"""Fitting, scoring and evaluating from Python. Each runs a bundle's config; the command line calls these."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from monai_ood.bundles import bundle_folder, overlay_file, scoring_configs, shipped_bundle
from monai_ood.engines import OODEvaluator, OODTrainer
from monai_ood.model.detector import Detector
from monai_ood.workflow import resolve

Location = str | os.PathLike[str]


def fit(
    inputs: Any,
    bundle: str | Path | None = None,
    *,
    method: str | Path | None = None,
    score: str | Path | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    simple: Location | Sequence[Location] | None = None,
    series: str | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    alpha: float | None = None,
    seed: int | None = None,
    device: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    keep_training_data: bool = False,
    cache_dir: Location | None = None,
    preprocessing: Any = None,
    augmentation: Any = None,
    abnormal: Any = None,
    from_model: Location | Detector | None = None,
) -> Detector:
    """Fit a detector on normal cases. Whatever is None keeps the bundle's own value.

    Args:
        inputs: files, folders, CSVs, arrays, tensors, nibabel or SimpleITK images, dictionaries with the key `image`,
            a `Dataset` or a `DataLoader`.
        bundle: the name of a shipped bundle, or the folder of your own; by default `natural_image`.
        method: the name of a shipped method, or an overlay of your own; by default `incp`.
        score: another score for that method's loss, likewise.
        out: save the model here, and checkpoints meanwhile: run again after a crash, the fit resumes.
        simple: one or more simple sets for the bigeminal priors.
        series: a pattern that selects series.
        minutes: train for about this long, in place of `steps`.
        alpha: the false-alarm rate.
        overrides: any other value of the config, such as `{"loss#gamma": 0}`.
        keep_training_data: consent to a method whose model holds training cases, such as `knn`.
        cache_dir: keep the preprocessed cases here, for the next fit on the same files.
        preprocessing: MONAI transforms, such as a `Compose`, in place of the bundle's. They are saved in the model.
        augmentation: MONAI's random transforms in place of the bundle's.
        abnormal: cases that are known to be abnormal, with or without masks, given as `inputs` are.
        from_model: go on from this model, with its preprocessing and network, and by default its bundle and method.
    """
    if from_model is not None and not isinstance(from_model, Detector):
        from_model = Detector.load(from_model, "cpu")
    usual = from_model.shipped_recipe() if from_model and not (bundle and method) else ("natural_image", "incp")
    bundle, method = bundle or usual[0], method or usual[1]
    values: dict[str, Any] = {"dataset_dir": inputs, "output_dir": out, "overwrite": overwrite}
    values |= {"simple": simple, "series": series}
    values |= {"steps": steps, "minutes": minutes, "alpha": alpha, "seed": seed, "device": device}
    values |= {"cache_dir": cache_dir, "preprocessing": preprocessing, "augmentation": augmentation}
    values |= {"abnormal": abnormal, "from_model": from_model}
    trainer = build_trainer(bundle, method, score, values, overrides, keep_training_data)
    trainer.run()
    return trainer.detector


def build_trainer(
    bundle: str | Path,
    method: str | Path,
    score: str | Path | None,
    values: Mapping[str, Any],
    overrides: Mapping[str, Any] | None = None,
    keep_training_data: bool = False,
) -> OODTrainer:
    """The engine of a fit, not yet run. `values` are top-level settings of the bundle's config."""
    configs = [bundle_folder(bundle) / "configs" / "train.yaml", overlay_file("methods", method)]
    configs += [overlay_file("scores", score)] if score else []
    trainer: OODTrainer = resolve(configs, "train#trainer", values, overrides)
    trainer.keep_training_data |= keep_training_data
    trainer.bundle = bundle_folder(bundle)
    return trainer


def score(model: Location | Detector, inputs: Any, out: Location, **options: Any) -> OODEvaluator:
    """Write `scores.csv` to `out`. The returned engine's `state` counts the cases `scored`, `flagged` and `failed`.

    The options are those of a bundle's inference config: maps, alpha, group, series, pseudonymise, device, trust_code.
    """
    return run_evaluator("inference", model, inputs, out, options)


def evaluate(model: Location | Detector, task: Location, out: Location, **options: Any) -> dict[str, Any]:
    """Score a labelled task, write `scores.csv` and `metrics.json` to `out`, and return the metrics.

    The options are those of `score`, and `half`.
    """
    return run_evaluator("evaluate", model, task, out, options).state.metrics


def run_evaluator(
    config: str, model: Location | Detector, data: Any, out: Location, options: dict[str, Any]
) -> OODEvaluator:
    """Always the installed config: the model folder's own would be code."""
    if not isinstance(model, Detector):
        model = Detector.load(model, options.pop("device", "auto"), options.pop("trust_code", False))
    configs = scoring_configs(shipped_bundle(model.about["bundle"], model.preprocessing), config)
    evaluator: OODEvaluator = resolve(
        configs, "evaluator", {"inferer": model, "dataset_dir": data, "output_dir": out} | options
    )
    evaluator.run()
    return evaluator
