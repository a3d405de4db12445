"""Conformal p-values, and the map's threshold, from normal cases that nothing else was fitted on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from monai_ood.errors import InputError
from monai_ood.parts import Part
from monai_ood.support.alpha import cases_needed
from monai_ood.support.console import count

P_VALUES = {"score": "p_value", "local": "p_local", "whole": "p_whole"}


@dataclass
class Calibration(Part):
    """p = (1 + the calibration cases that score at least as high) / (1 + the calibration cases).

    Args:
        alpha: the false-alarm rate it was made for. A group large enough for it is calibrated on its own.
        level: what the calibration cases are: pictures, volumes or signals.
        groups: those with a calibration of their own; all other cases are compared with everything.
    """

    alpha: float = 0.05
    level: str = "picture"
    groups: Sequence[str] = ()

    def fit(self, scores: Mapping[str, Tensor], groups: Sequence[str | None], peaks: Tensor | None = None) -> None:
        """`peaks` holds the highest value in each case's map."""
        needed = cases_needed(self.alpha)
        self.groups = sorted(group for group in set(groups) if group and groups.count(group) >= needed)
        self.state.clear()
        self.state["group"] = torch.tensor([self._index(group) for group in groups])
        self.state.update({name: scores[name] for name in P_VALUES if name in scores})
        if peaks is not None:
            self.state["peak"] = peaks
        self.require(self.alpha)

    def normal(self, name: str = "score", group: str | None = None) -> Tensor:
        """The calibration values that a case of this group is compared with."""
        values = self.state[name]
        return values[self.state["group"] == self._index(group)] if group in self.groups else values

    def require(self, alpha: float, group: str | None = None) -> None:
        """Refuse an alpha at which nothing could ever be flagged."""
        have = len(self.normal(group=group))
        if have < cases_needed(alpha):
            whose = f"the group {group!r}" if group in self.groups else "this model"
            raise InputError(
                f"alpha {alpha:g} needs {count(cases_needed(alpha), 'calibration case')} and {whose} has {have:,}: "
                f"the smallest p-value is {1 / (have + 1):.3g}. Raise alpha, or fit with that alpha on more cases"
            )

    def p_values(self, scores: Mapping[str, float], group: str | None = None) -> dict[str, float]:
        normals = {name: self.normal(name, group) for name in P_VALUES if name in scores}
        return {
            P_VALUES[name]: (1 + int((normal >= scores[name]).sum())) / (1 + len(normal))
            for name, normal in normals.items()
        }

    def map_threshold(self, group: str | None = None) -> float:
        """The value that the map of one normal case in ten passes somewhere.

        Not one in 1/alpha: a single incidental lesion among the calibration cases would then hide every finding.
        """
        return float(torch.quantile(self.normal("peak", group), 0.9))

    def _index(self, group: str | None) -> int:
        return list(self.groups).index(group) if group is not None and group in self.groups else -1
