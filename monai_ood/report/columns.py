"""The columns of the page's tables, and what they mean. A table has those for which it has any value."""

from typing import NamedTuple


class Column(NamedTuple):
    title: str
    meaning: str = ""


PATHS = ("path", "worst_case", "subject")
_CASES = {
    "rank": Column("Rank"),
    "path": Column("Case"),
    "kind": Column("True kind"),
    "subject": Column("Subject"),
    "group": Column("Group", "the scanner or site"),
    "rank_in_group": Column("Rank in group"),
    "is_ood": Column("Flagged", "whether the p-value is at most the false-alarm rate"),
    "suspect": Column("Suspect", "whether it stands out from the other cases of its group"),
    "reason": Column("Reason"),
    "p_value": Column("p-value", "the share of normal cases that score this high"),
    "deviation": Column("Deviation", "how far its score lies above the middle of its group, in their usual spread"),
    "score": Column("Score", "larger is odder; it has no unit"),
    "events": Column("Events", "stretches that are unlike normal recordings"),
    "p_local": Column("p local", "small when something is wrong in one place; for a cell, in its form"),
    "p_whole": Column("p whole", "small when the case as a whole is unusual; for a cell, its stain"),
    "is_discovery": Column("Short list", "whether it is on the list for follow-up"),
    "q_value": Column("q-value", "the share of normal cases in the shortest such list that has this case"),
    "nearest_class": Column("Nearest class", "the normal class that it is most like"),
}
_SUBJECTS = {
    "subject": Column("Subject"),
    "is_ood": Column("Unusual", "whether its cases together are odder than chance explains"),
    "p_value": Column("p-value", "the share of normal subjects whose cases look as odd"),
    "cases": Column("Cases"),
    "cells": Column("Cells"),
    "flagged": Column("Flagged cases"),
    "failed": Column("Failed cases"),
    "normals_needed": Column("Normals needed", "the normal subjects that the model needs to settle an undecided one"),
    "worst_case": Column("Oddest case"),
}
_FIELDS = {
    "path": Column("Field"),
    "verdict": Column("Verdict", "whether its cells together are odder than chance explains"),
    "is_ood": Column("Unusual"),
    "cells": Column("Cells"),
    "flagged": Column("Flagged cells"),
    "expected": Column("Expected", "the flags that as many normal cells get"),
    "p_value": Column("p-value", "the share of normal smears whose cells look as odd"),
    "share_unusual_stain": Column("Unusual stain", "the share of its cells with one; it flags no cell"),
}
OF = {
    "cases": _CASES,
    "subjects": _SUBJECTS,
    "fields": _FIELDS,
    "failed": {"path": Column("Case"), "status": Column("Cause")},
}
