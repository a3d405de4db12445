"""Cutting training recordings into blocks of one length: the unit that is split three ways and calibrated."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from monai_ood.data.case import START, STOP, Case, with_suffix

BLOCKS_A_STRETCH = 4
_FEWEST_SUBJECTS = 6


def needs_stretches(cases: Sequence[Case], lengths: Sequence[int]) -> bool:
    """Whether there are too few subjects to tell what a new one is like."""
    totals: Counter[str] = Counter()
    for case, length in zip(cases, lengths, strict=True):
        totals[case.subject or case.name] += length
    return len(totals) < _FEWEST_SUBJECTS or 2 * max(totals.values()) > sum(lengths)


def block_starts(length: int, block: int, stretches: bool) -> list[int]:
    """Half a block is left out after each stretch, so that no waveform runs from one part of the split into another."""
    starts, start = [], 0
    while start + block <= length:
        starts.append(start)
        start += block + (block // 2 if stretches and len(starts) % BLOCKS_A_STRETCH == 0 else 0)
    return starts or [0]


def block_length(lengths: Sequence[int], stretches: bool, wanted: int, shortest: int, longest: int) -> int:
    """The longest block that nine in ten recordings hold and that gives `wanted` blocks in all."""
    block = min(longest, sorted(lengths)[len(lengths) // 10])
    while block > shortest and sum(len(block_starts(length, block, stretches)) for length in lengths) < wanted:
        block = int(0.97 * block)
    return max(block, shortest)


def blocks_of(case: Case, starts: Sequence[int], block: int, stretches: bool, mark: str) -> list[Case]:
    """Blocks that must stay together share a subject. `starts` and `block` are in the recording's own samples.

    `mark` goes into the subjects that are made up here, lest another recording of the same name be taken for a leak.
    """
    several, own = len(starts) > 1, with_suffix(case.name, mark)
    subject = case.subject or (own if several else None)
    return [
        replace(
            case,
            name=with_suffix(case.name, f"block={index + 1}") if several else case.name,
            subject=with_suffix(own, f"stretch={index // BLOCKS_A_STRETCH + 1}") if stretches else subject,
            place={START: start, STOP: start + block},
        )
        for index, start in enumerate(starts)
    ]
