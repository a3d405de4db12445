"""Adapting a fitted model to a new site, without training."""

import os
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from monai_ood.data.ahead import each_prepared
from monai_ood.data.case import Case
from monai_ood.data.finding import require_one_sequence
from monai_ood.data.identity import SUBJECTS, SeenCases
from monai_ood.data.inputs import Inputs
from monai_ood.data.screening import Screened, refuse, refuse_leaks, screen
from monai_ood.data.splitting import FEWEST, independent_units, owners_of
from monai_ood.data.task import only_normal
from monai_ood.errors import InputError
from monai_ood.model.calibrating import calibrate_on, in_turns, remember
from monai_ood.model.detector import Detector
from monai_ood.model.folder import require_room
from monai_ood.model.measuring import joined, measure_all, rows_of
from monai_ood.scores import Statistics
from monai_ood.support.alpha import cases_needed
from monai_ood.support.console import progress, say
from monai_ood.support.devices import exact_arithmetic
from monai_ood.support.settings import positive
from monai_ood.support.storage import locked


@exact_arithmetic()
def calibrate(
    model: str | os.PathLike[str] | Detector,
    inputs: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    alpha: float | None = None,
    series: str | None = None,
    device: str = "auto",
    trust_code: bool = False,
) -> Detector:
    """A new detector with `model`'s network, whose p-values and map threshold come from the normal cases in `inputs`.

    Args:
        out: save it here. `overwrite` lets it replace a finished model, which may be `model` itself.
        alpha: the false-alarm rate; by default the model's.
        series: a pattern that selects series.
    """
    if out is not None:
        require_room(Path(out).expanduser(), overwrite)
    old = model if isinstance(model, Detector) else Detector.load(model, device, trust_code)
    alpha = old.calibration.alpha if alpha is None else positive("alpha", alpha, below=1)
    new = replace(old, **{name: deepcopy(getattr(old, name)) for name in ("scorer", "aggregation", "seen")})
    screened = _usable(new, Inputs(inputs, series), alpha)
    cases, digests = list(screened.digests), list(screened.digests.values())
    units = independent_units(digests, [case.subject for case in cases])
    order, owners = [index for unit in units for index in unit], owners_of(units)
    if new.aggregation.whole_cases and len(units) > FEWEST:
        order, scores = _rebalanced(new, measure_all(new.measure, _prepared(new, cases), new.device), order, owners)
    else:
        scores = new.aggregation.scores(new, _prepared(new, [cases[index] for index in order]))
    calibrate_on(new, scores, [cases[i] for i in order], [owners[i] for i in order], alpha, screened.level)
    remember(new, cases, digests)
    new.about = new.about | {"recalibrated": True}
    if out is not None:
        with locked(Path(out).expanduser()):
            new.save(out, overwrite)
        say(f"Saved the model in {out}")
    return new


def _usable(detector: Detector, inputs: Inputs, alpha: float) -> Screened:
    listed = only_normal([case for case in inputs.cases(detector.preprocessing) if not case.skipped])
    if detector.preprocessing.one_sequence:
        require_one_sequence(listed)
    screened = screen(listed, detector.preprocessing)
    refuse(list(screened.problems.values()), "cannot be used, so nothing was calibrated")
    refuse_leaks(_fitted_on(detector.seen), screened.digests, new_site=True)
    if (distinct := len(set(screened.digests.values()))) < cases_needed(alpha):
        raise InputError(
            f"alpha {alpha:g} needs {cases_needed(alpha):,} different normal cases to calibrate on, and there are "
            f"{distinct:,}. Add cases, or raise --alpha"
        )
    return screened


def _fitted_on(seen: SeenCases) -> SeenCases:
    """Notes in `seen` what the fit itself saw, so that a site's cases can serve again when more have come."""
    fitted = SeenCases(seen.salt)
    for kind in {"images", SUBJECTS, "has_names"} & set(seen.state):
        fitted.state[kind] = seen.state.setdefault(f"fitted_{kind}", seen.state[kind])
    return fitted


def _rebalanced(
    detector: Detector, statistics: Statistics, cases: list[int], owners: Mapping[int, int]
) -> tuple[list[int], Statistics]:
    """A new scanner surprises the whole-case evidence every time, which would drown a lesion in the sum.

    Gives the cases, and the score of each from a balance that was struck without its subject.
    """
    turns, scores = in_turns(cases, owners), []
    for turn in turns:
        others = [index for other in turns if other is not turn for index in other]
        detector.scorer.rebalance(rows_of(statistics, torch.tensor(others)))
        scores.append(detector.aggregation.scores(detector, (), rows_of(statistics, torch.tensor(turn))))
    detector.scorer.rebalance(statistics)
    return [index for turn in turns for index in turn], joined(scores)


def _prepared(detector: Detector, cases: list[Case]) -> Iterator[Tensor]:
    return (own.result() for own in each_prepared(progress(cases, "Measuring", "case"), detector.preprocessing))
