"""Results as Jupyter shows them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from monai_ood.errors import InputError
from monai_ood.model.result import Result
from monai_ood.report.colours import scales_of
from monai_ood.report.drawing import as_png, draw_sheet
from monai_ood.report.gallery import oddest_first
from monai_ood.report.views import views_of
from monai_ood.support.alpha import UNDECIDED
from monai_ood.support.console import count

if TYPE_CHECKING:
    import pandas as pd

_ROWS_SHOWN = 30


def result_picture(result: Result) -> bytes | None:
    """A PNG, or None for a case that was not scored or can no longer be read."""
    if result.score is None or result.restore is None:
        return None
    try:
        views = views_of(result, result.restore)
    except InputError:
        return None
    caption = f"p = {result.p_value:.3g}, {_verdict(result)}"
    if result.mask is not None:
        caption += f", {count(len(result.findings), 'finding')}"
    return as_png(draw_sheet(views, scales_of(views[0], result.map_threshold), caption))


def _verdict(result: Result) -> str:
    return f"flagged: {result.reason}" if result.is_ood else UNDECIDED if result.is_ood is UNDECIDED else "not flagged"


def results_table(results: Sequence[Result], table: pd.DataFrame) -> str:
    """The oddest cases, after any that failed. The index is a case's place among the results."""
    failed = [index for index, result in enumerate(results) if result.failed]
    scored = [index for index, result in enumerate(results) if result.score is not None]
    scored.sort(key=lambda index: oddest_first(vars(results[index])))
    flagged = sum(bool(result.is_ood) for result in results)
    undecided = sum(result.is_ood is UNDECIDED for result in results)
    shown = failed[: _ROWS_SHOWN // 3] + scored[:_ROWS_SHOWN]
    return (
        f"<p>{count(len(results), 'case')}: {flagged:,} flagged, "
        f"{f'{undecided:,} undecided, ' * bool(undecided)}{len(failed):,} failed. "
        f"{len(shown):,} shown, the oddest first; <code>.to_pandas()</code> has all.</p>"
        + table.iloc[shown].to_html(float_format="{:.3g}".format, na_rep="")
    )
