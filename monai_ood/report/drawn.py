"""A case as the page's viewer takes it."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Drawn:
    """`pixels` are parsed only when the case is opened. A finding has a `text`, and `at` for the viewer to go to."""

    pixels: dict[str, Any] | None = None
    findings: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was left out
    thumbnail: str = ""
