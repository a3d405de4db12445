"""An audit's page."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from monai_ood.auditing.crossfitting import Judgement
from monai_ood.cohort.case_rows import case_row
from monai_ood.data.case import Case
from monai_ood.data.task import kind_of
from monai_ood.model.result import Result, Row
from monai_ood.report.gallery import FURTHER, MOST_DRAWN, Card
from monai_ood.report.page import REPORT, write_page

_ANY_CASE = 0.99  # an alpha at which the odd cases are flagged, and so get a reason
_ODD_BLOCK = "This stretch is unlike the other recordings."


def write_audit_page(
    folder: Path, rows: list[Row], ranked: Mapping[Case, Judgement], share: float, statements: list[str], command: str
) -> None:
    """`rows` begin with those of `ranked`. The suspects are drawn, and at least `share` of each group."""
    judged = list(zip(ranked, rows, strict=False))
    places = {case: row.get("rank_in_group") or row["rank"] for case, row in judged}
    sizes = Counter(case.group for case in ranked)
    suspects = sum(row["suspect"] for _, row in judged)
    drawn = [
        (case, row)
        for case, row in judged
        if row["rank"] <= suspects + FURTHER or places[case] <= math.ceil(share * sizes[case.group])
    ]
    by_size = sorted(judged, key=lambda pair: -sizes[pair[0].group])
    typical = [case for case, row in by_size if places[case] == sizes[case.group] // 2 + 1 and not row["suspect"]]
    for_review = [
        row | {"source": case_row(case), "kind": kind_of(case) if case.columns.get("kind") else None}
        for case, row in judged
    ]
    write_page(
        folder / REPORT,
        for_review + rows[len(judged) :],
        [_card(case, ranked[case], row["suspect"]) for case, row in drawn[:MOST_DRAWN]],
        [_card(case, ranked[case], False) for case in typical],
        title="Audit",
        about=next(iter(ranked.values())).detector.about,
        audit={"statements": statements, "fit": command},
    )


def _card(case: Case, judgement: Judgement, is_suspect: bool) -> Card:
    detector = judgement.detector
    if detector.aggregation.whole_cases:
        result = next(detector.batches([case], _ANY_CASE))[0]
    else:  # scoring a block would go through its whole recording
        result = Result(case, explanation=_ODD_BLOCK)
    if not is_suspect:
        result = replace(result, reason=None, explanation=None)
    return Card.of(case.name, result, detector.preprocessing)
