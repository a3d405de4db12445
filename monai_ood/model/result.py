"""What a detector says about one case, and about many."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from monai_ood.data.case import Case
from monai_ood.scores.findings import Finding, lesion_mask, list_findings
from monai_ood.support.alpha import Decision
from monai_ood.support.devices import exact_arithmetic

if TYPE_CHECKING:
    import pandas as pd

OK, SKIPPED = "ok", "skipped"
Row = dict[str, Any]
# How Jupyter shows a `Result` and `Results`. The package's entry point fills it in, for this layer cannot draw.
DISPLAYS: dict[str, Callable[..., Any]] = {}


class Quality(NamedTuple):
    """A measure, and the range that holds 95% of the normal cases."""

    value: float
    low: float
    high: float


@dataclass
class Result:
    """A case that was not scored has its reason in `status`, and None for everything else.

    Attributes:
        score: larger is more anomalous.
        p_value: the share of normal cases expected to score this high.
        is_ood: whether `p_value` is at most alpha; "undecided", which counts as false, where none can be.
        reason: why it is flagged, in a few words from a fixed list; `explanation` says that, or why it is undecided.
        parts: the score's parts and their p-values.
        affine: from the map's indices to RAS millimetres, for a volume whose file says so.
        restore: its detector's `restore`, for the picture that Jupyter shows.
        digest: of the image, for a case with a `kind`. It tells whether the model has seen it.
    """

    case: Case = field(repr=False)
    status: str = OK
    score: float | None = None
    p_value: float | None = None
    is_ood: Decision | None = None
    parts: dict[str, Any] = field(default_factory=dict)
    affine: np.ndarray | None = field(default=None, repr=False)
    map_threshold: float | None = field(default=None, repr=False)
    make_map: Callable[[], np.ndarray] | None = field(default=None, repr=False)
    restore: Callable[[Case], tuple[np.ndarray, np.ndarray]] | None = field(default=None, repr=False, kw_only=True)
    reason: str | None = field(default=None, kw_only=True)
    explanation: str | None = field(default=None, kw_only=True)
    digest: str | None = field(default=None, repr=False, kw_only=True)

    @property
    def path(self) -> str:
        return self.case.name

    @property
    def failed(self) -> bool:
        return self.status not in (OK, SKIPPED)

    @property
    def p_local(self) -> float | None:
        """Small when something is wrong in one place."""
        return self.parts.get("p_local")

    @property
    def p_whole(self) -> float | None:
        """Small when the case as a whole is unlike the training set."""
        return self.parts.get("p_whole")

    @property
    def quality(self) -> dict[str, Quality]:
        """Measures of the scan's quality, where the model takes any."""
        names = [name for name in self.parts if f"{name}_low" in self.parts]
        return {name: Quality(*(self.parts[name + end] for end in ("", "_low", "_high"))) for name in names}

    @cached_property
    def map(self) -> np.ndarray | None:
        """Float32, on the input's own grid."""
        with exact_arithmetic():
            return self.make_map() if self.make_map else None

    @cached_property
    def mask(self) -> np.ndarray | None:
        return None if self.map is None or self.map_threshold is None else lesion_mask(self.map, self.map_threshold)

    @cached_property
    def findings(self) -> list[Finding]:
        return [] if self.map is None or self.mask is None else list_findings(self.map, self.mask, self.affine)

    def row(self) -> Row:
        """The columns of `scores.csv`."""
        decision = {"score": self.score, "p_value": self.p_value, "is_ood": self.is_ood, "reason": self.reason}
        details = {"explanation": self.explanation, **self.parts, **self.case.place}
        return {"path": self.path, "status": self.status, **decision, "map": None, **details}

    def to_pandas(self) -> pd.DataFrame:
        return Results([self]).to_pandas()

    def _repr_png_(self) -> bytes | None:
        return DISPLAYS["picture"](self) if DISPLAYS else None


class Results(list[Result]):
    """One result for each case, in the order of the inputs."""

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame([result.row() for result in self]).drop(columns="map", errors="ignore")

    def _repr_html_(self) -> str | None:
        return DISPLAYS["table"](self, self.to_pandas()) if DISPLAYS else None
