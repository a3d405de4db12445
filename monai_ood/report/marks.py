"""What the page needs to save a reader's marks as a CSV for `fit` and `evaluate`."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from monai_ood.data.task import UNSURE
from monai_ood.model.result import Row
from monai_ood.report.review import is_flagged
from monai_ood.support.alpha import UNDECIDED
from monai_ood.support.tables import as_cell

_ADDED = ("kind", "marked")  # by the page


def marks_table(ranking: Sequence[Row]) -> dict[str, Any]:
    """Each case's `source`, which is its row in a CSV, and the kind that it has without a mark, if it has one.

    The ID keeps the marks of two pages apart in one browser.
    """
    sources = [row.get("source") for row in ranking]
    names = [name for name in dict.fromkeys(name for own in sources for name in own or ()) if name not in _ADDED]
    cells = [own and [as_cell(name, own.get(name, "")) for name in names] for own in sources]
    digest = hashlib.sha256(json.dumps([cells, [row["score"] for row in ranking]]).encode()).hexdigest()
    return {"id": digest[:24], "names": names, "rows": cells, "kinds": [as_cell("kind", _kind(row)) for row in ranking]}


def _kind(row: Row) -> str | None:
    return row.get("kind") or (UNSURE if is_flagged(row) or row.get("is_ood") is UNDECIDED else None)
