"""Conformal p-values, and the map's threshold, from normal cases that were scored as new ones are."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from monai_ood.parts import Part
from monai_ood.scores.conformal import Normals, robust_weights
from monai_ood.support.alpha import UNDECIDED, Decision, cases_needed, is_significant
from monai_ood.support.console import count

P_VALUES = {"score": "p_value", "local": "p_local", "whole": "p_whole"}


class Verdict(NamedTuple):
    """On a subject. Where it is undecided, `normals_needed` says how many normal subjects would settle it."""

    p_value: float
    is_ood: Decision
    normals_needed: int | None = None


@dataclass
class Calibration(Part):
    """p = (1 + Σ over calibration subjects of the share of their cases that score as high) / (1 + those subjects).

    Args:
        alpha: the false-alarm rate it was made for. A group with enough subjects for it is calibrated on its own.
        level: what the calibration cases are: pictures, volumes or signals.
        groups: those with a calibration of their own; all other cases are compared with everything.
        robust: whether it withstands a few abnormal cases among the normal ones, by giving them less weight.
    """

    alpha: float = 0.05
    level: str = "picture"
    groups: Sequence[str] = ()
    robust: bool = False

    def fit(
        self,
        scores: Mapping[str, Tensor],
        groups: Sequence[str | None],
        peaks: Tensor | None = None,
        subjects: Sequence[int] | None = None,
    ) -> None:
        """`peaks` holds the highest value in each case's map. Without `subjects`, each case is one."""
        subjects = range(len(groups)) if subjects is None else subjects
        members = [group for group, _ in set(zip(groups, subjects, strict=True))]
        self.groups = sorted(own for own in set(members) if own and members.count(own) >= cases_needed(self.alpha))
        self.state.clear()
        self._known.clear()
        self.state["group"] = torch.tensor([self._index(group) for group in groups])
        self.state["subject"] = torch.tensor(subjects).unique(return_inverse=True)[1]
        self.state.update({name: scores[name] for name in P_VALUES if name in scores})
        if peaks is not None:
            self.state["peak"] = peaks

    def normal(self, name: str = "score", group: str | None = None) -> Tensor:
        """The calibration values that a case of this group is compared with."""
        values = self.state[name]
        return values[self.state["group"] == self._index(group)] if group in self.groups else values

    def normals(self, name: str = "score", group: str | None = None) -> Normals:
        """The same with their subjects."""
        if (key := (name, self._index(group))) not in self._known:
            values, scores, subjects = (self.normal(own, group).numpy() for own in (name, "score", "subject"))
            # A sum of surprises crowds together at its floor, and its tail is no narrower for that.
            spread = math.log(5) if self.state.keys() & {"local", "whole"} else 0.0
            weights = robust_weights(scores, subjects, self.alpha, spread) if self.robust else None
            self._known[key] = Normals(values, subjects, weights)
        return self._known[key]

    def p_values(self, scores: Mapping[str, float], group: str | None = None) -> dict[str, float]:
        return {
            column: float(self.normals(name, group).p_values(scores[name]))
            for name, column in P_VALUES.items()
            if name in scores
        }

    def decision(self, p_value: float, alpha: float, group: str | None = None) -> Decision:
        return UNDECIDED if self.shortage(alpha, group) else is_significant(p_value, alpha)

    def subject_verdict(self, scores: Sequence[float], alpha: float, group: str | None = None) -> Verdict:
        """A few cases that outscore every normal one may be chance among many, or not: more normals would tell."""
        normals = self.normals(group=group)
        p_value, beyond = normals.subject_p_value(scores), int((normals.reaching(np.array(scores)) == 0).sum())
        if self.shortage(alpha, group):
            return Verdict(p_value, UNDECIDED, cases_needed(alpha))
        if is_significant(p_value, alpha) or not beyond:
            return Verdict(p_value, is_significant(p_value, alpha))
        needed = math.ceil(cases_needed(alpha * beyond / len(scores)) * normals.subjects / len(normals.scores))
        return Verdict(p_value, UNDECIDED, max(needed, normals.subjects + cases_needed(alpha) + 1))

    def shortage(self, alpha: float, group: str | None = None) -> str | None:
        """Why nothing can be flagged at this alpha, if that is so."""
        if (have := self.normals(group=group).subjects) >= cases_needed(alpha):
            return None
        whose = "its group" if group in self.groups else "this model"
        return (
            f"Undecided: alpha {alpha:g} takes {count(cases_needed(alpha), 'normal subject')}, and {whose} is "
            f"calibrated on {have:,}, which allows no p-value below {1 / (have + 1):.3g}."
        )

    def map_threshold(self, group: str | None = None) -> float:
        """The value that the map of one normal case in ten passes somewhere.

        Not one in 1/alpha: a single incidental lesion among the calibration cases would then hide every finding.
        """
        return float(torch.quantile(self.normal("peak", group), 0.9))

    @cached_property
    def _known(self) -> dict[tuple[str, int], Normals]:
        return {}

    def _index(self, group: str | None) -> int:
        return list(self.groups).index(group) if group is not None and group in self.groups else -1
