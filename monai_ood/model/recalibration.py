"""Adapting a fitted model to a new site, without training."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from monai_ood.data.case import Case
from monai_ood.data.finding import require_one_sequence
from monai_ood.data.identity import SeenCases
from monai_ood.data.inputs import Inputs
from monai_ood.data.screening import Screened, refuse, refuse_leaks, screen
from monai_ood.data.splitting import FEWEST, independent_units
from monai_ood.errors import InputError, about
from monai_ood.model.calibrating import calibrate_on, remember
from monai_ood.model.detector import Detector
from monai_ood.model.folder import require_room
from monai_ood.model.measuring import measure_all
from monai_ood.parts import nested_parts
from monai_ood.scores.evidence import Evidence
from monai_ood.support.alpha import cases_needed
from monai_ood.support.console import count, progress, say
from monai_ood.support.settings import positive
from monai_ood.support.storage import locked

_BALANCING_SHARE = 1 / 3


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
    evidence = [part for _, part in nested_parts(new.scorer) if isinstance(part, Evidence)]
    is_combined = len(evidence) > 1 and new.aggregation.whole_cases

    units = independent_units(digests, [case.subject for case in cases])
    spare = _spare(units, cases, alpha) if is_combined else set()
    units = [unit for unit in units if unit[0] not in spare]
    if spare:
        # A new scanner surprises the whole-case evidence every time, which would drown a lesion in the sum.
        statistics = measure_all(new.measure, _prepared(new, [cases[index] for index in sorted(spare)]), new.device)
        for part in evidence:
            part.rescale(part.value(statistics))
        say(f"Combining statistics: {count(len(spare), screened.level)}")
    elif is_combined:
        say(
            "No subjects could be spared to rebalance the score, so a site that differs much may hide lesions: add some"
        )

    kept = [cases[index] for unit in units for index in unit]
    calibrate_on(new, _prepared(new, kept), kept, [screened.digests[case] for case in kept], alpha, screened.level)
    remember(new, cases, digests)
    new.about = new.about | {"recalibrated": True}
    say(f"Calibration: {count(len(kept), screened.level)} of {count(len(units), 'subject')}")
    say(f"Smallest p-value: {1 / (len(kept) + 1):.3g}")
    if out is not None:
        with locked(Path(out).expanduser()):
            new.save(out, overwrite)
        say(f"Saved the model in {out}")
    return new


def _usable(detector: Detector, inputs: Inputs, alpha: float) -> Screened:
    listed = [case for case in inputs.cases(detector.preprocessing) if not case.skipped]
    if detector.preprocessing.one_sequence:
        require_one_sequence(listed)
    screened = screen(listed, detector.preprocessing)
    refuse(list(screened.problems.values()), "cannot be used, so nothing was calibrated")
    refuse_leaks(_fitted_on(detector.seen), screened.digests)
    if (distinct := len(set(screened.digests.values()))) < cases_needed(alpha):
        raise InputError(
            f"alpha {alpha:g} needs {cases_needed(alpha):,} different normal cases to calibrate on, and there are "
            f"{distinct:,}. Add cases, or raise --alpha"
        )
    return screened


def _fitted_on(seen: SeenCases) -> SeenCases:
    """Notes in `seen` what the fit itself saw, so that a site's cases can serve again when more have come."""
    fitted = SeenCases(seen.salt)
    for kind in ("images", "subjects"):
        fitted.state[kind] = seen.state.setdefault(f"fitted_{kind}", seen.state[kind])
    return fitted


def _spare(units: Sequence[list[int]], cases: Sequence[Case], alpha: float) -> set[int]:
    """Whole subjects that the p-values can do without, if there are enough to be of use."""
    sizes = Counter(case.group for case in cases)
    room = {group: min(_BALANCING_SHARE * size, size - cases_needed(alpha)) for group, size in sizes.items()}
    spare: set[int] = set()
    for place in np.random.default_rng(0).permutation(len(units)):
        unit, group = units[place], cases[units[place][0]].group
        if len(unit) <= room[group]:
            room[group] -= len(unit)
            spare.update(unit)
    return spare if len(spare) >= FEWEST else set()


def _prepared(detector: Detector, cases: list[Case]) -> Iterator[Tensor]:
    for case in progress(cases, "Measuring", "case"):
        image = detector.preprocessing.read(case)
        with about(case.name):
            prepared = detector.preprocessing(image)
        yield prepared.items
