"""What is known about a case before its pixels are read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# In the `place` of a case that is one block of a recording.
START, STOP = "start_sample", "stop_sample"
_NOTES_SHOWN = 10


@dataclass(frozen=True, slots=True)
class Source:
    """Where one image or signal lies, and which module of `formats` reads it."""

    format: str
    files: tuple[Path, ...] = ()
    volume: int | None = None  # a 4D image's time point, or a recording's part; None takes all times, as channels
    content: Any = field(default=None, compare=False, repr=False)  # an object in memory, or a DICOM series' frames


@dataclass(frozen=True, slots=True)
class Case:
    """One picture, volume or signal: one row of `scores.csv`."""

    name: str
    files: tuple[Path, ...] = ()
    subject: str | None = None
    label: str | None = None
    group: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)
    mask: Path | None = None
    details: Mapping[str, str] = field(default_factory=dict, hash=False)
    skipped: bool = False
    error: str | None = None
    sources: tuple[Source, ...] = ()  # several where sequences are stacked as channels
    subject_source: str | None = None  # how the subject is known, in words
    place: Mapping[str, Any] = field(default_factory=dict, hash=False)  # where in its file it lies, as columns

    def read(self, spatial_dims: int) -> Any:
        """Its values as a `MetaTensor`; see `read_case`."""
        from monai_ood.data.reading import read_case  # listing cases must not wait for torch

        return read_case(self, spatial_dims)


@dataclass(frozen=True)
class Listing:
    """The cases in some inputs, the number of stray files among them, and how subjects were told apart.

    `notes` names what was passed over although it may hold cases, and says why.
    """

    cases: list[Case]
    passed_over: int
    subject_source: str
    notes: Sequence[str] = ()

    def remarks(self) -> list[str]:
        more = len(self.notes) - _NOTES_SHOWN
        return [f"Not read: {note}" for note in self.notes[:_NOTES_SHOWN]] + [f"and {more:,} more"] * (more > 0)


@dataclass
class Found:
    """A search's running total."""

    cases: list[Case] = field(default_factory=list)
    passed_over: int = 0
    notes: list[str] = field(default_factory=list)

    def add(self, other: Found) -> None:
        self.cases += other.cases
        self.passed_over += other.passed_over
        self.notes += other.notes


def failed_case(name: str, cause: str, files: tuple[Path, ...] = ()) -> Case:
    return Case(name, files, error=f"{name}: {cause}")


def with_suffix(name: str, suffix: str) -> str:
    """`scan.nii` and `volume=2` give `scan.nii#volume=2`."""
    return f"{name}#{suffix}"
