"""The geometry of a DICOM series: from frames in any order to evenly spaced volumes."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress, pairwise
from statistics import median_low
from typing import Any

import numpy as np

from monai_ood.data.formats.common import LPS_TO_RAS, UnreadableError
from monai_ood.data.formats.dicom_header import Frame

SAME_PLACE_MM = 0.01
SAME_DIRECTION = 0.002
UNEVENNESS = 0.25  # of the slice spacing; headers round their positions
MOST_SLICES_A_FRAME = 8


def volumes_of(frames: Sequence[Frame]) -> list[list[Frame]]:
    """One list of frames for each time point or echo, in order along the slice normal. A picture is a list of one."""
    if not any(frame.placed for frame in frames):
        by_file: dict[object, list[Frame]] = {}
        for frame in frames:
            by_file.setdefault(frame.path, []).append(frame)
        return list(by_file.values())
    places = _by_place(_one_stack(frames))
    if len(places) == 1:
        return [[frame] for frame in places[0]]
    places = [_without_copies(place) for place in places]
    _check_whole([place[0] for place in places])
    counts = [len(place) for place in places]
    if min(counts) != max(counts):
        raise UnreadableError(
            f"slices are missing: position {counts.index(min(counts)) + 1} of {len(places)} "
            f"has {min(counts)} images where others have {max(counts)}"
        )
    return _matched(places)


def tiled_volumes(frames: Sequence[Frame]) -> list[list[Frame]]:
    """Each frame is a volume."""
    return [[frame] for frame in _without_copies(sorted(frames, key=_as_acquired))]


def even_places(volume: Sequence[Frame]) -> np.ndarray:
    """Where evenly spaced slices lie, counted in frames. Where the spacing changes, they take the closest."""
    if not volume[0].placed or len(volume) < 3:
        return np.arange(len(volume))
    steps = _steps(volume)
    distances = np.concatenate([[0], steps.cumsum()])
    if np.abs(distances - np.linspace(0, distances[-1], len(volume))).max() <= UNEVENNESS * median_low(steps):
        return np.arange(len(volume))
    closest = np.maximum(steps[1:], steps[:-1]).min()  # the one step between two runs may be shorter still
    count = min(1 + round(distances[-1] / closest), MOST_SLICES_A_FRAME * len(volume))
    return np.interp(np.linspace(0, distances[-1], count), distances, np.arange(len(volume)))


def affine_of(volume: Sequence[Frame]) -> np.ndarray | None:
    """From (column, row, slice) to RAS. A tilted gantry gives a sheared affine."""
    first = volume[0]
    if not first.placed or len(volume) == 1:
        return None
    affine = np.eye(4)
    affine[:3, :2] = np.reshape(first.orientation, (2, 3)).T * first.spacing[::-1]
    affine[:3, 2] = np.subtract(volume[-1].position, first.position) / (len(even_places(volume)) - 1)
    affine[:3, 3] = first.position
    return LPS_TO_RAS @ affine


def _one_stack(frames: Sequence[Frame]) -> list[Frame]:
    """The frames on one grid. Scanners may put a single picture that shows the planning before a stack."""
    stacks: list[list[Frame]] = []
    for frame in frames:
        stack = next((stack for stack in stacks if _same_grid(stack[0], frame)), None)
        if stack is None:
            stacks.append([frame])
        else:
            stack.append(frame)
    largest = max(stacks, key=len)
    if len(stacks) == 1 or (len(largest) == len(frames) - 1 >= 3 and largest[0].placed):
        return largest
    raise UnreadableError(
        f"its images lie in {len(stacks)} orientations or sizes, as in a localiser, and do not form a volume"
    )


def _same_grid(one: Frame, other: Frame) -> bool:
    if one.size != other.size or one.placed != other.placed:
        return False
    pairs = zip(one.orientation + one.spacing, other.orientation + other.spacing, strict=False)
    return all(abs(a - b) <= SAME_DIRECTION for a, b in pairs)


def _by_place(frames: list[Frame]) -> list[list[Frame]]:
    normal = np.cross(frames[0].orientation[:3], frames[0].orientation[3:])
    heights = np.array([frame.position for frame in frames]) @ normal
    ascending = np.argsort(heights, kind="stable")
    starts = np.flatnonzero(np.diff(heights[ascending]) > SAME_PLACE_MM) + 1
    return [sorted((frames[i] for i in place), key=_as_acquired) for place in np.split(ascending, starts)]


def _as_acquired(frame: Frame) -> tuple[Any, ...]:
    return frame.order, frame.number, frame.index


def _without_copies(frames: list[Frame]) -> list[Frame]:
    return list({(frame.instance, _as_acquired(frame)): frame for frame in frames}.values())


def _matched(places: list[list[Frame]]) -> list[list[Frame]]:
    """From the frames at each position to volumes. A tag counts only if every position has the same values of it."""

    def tags(frame: Frame) -> tuple[Any, ...]:
        return *frame.order, *frame.weighting

    columns = [[sorted(values) for values in zip(*map(tags, place), strict=True)] for place in places]
    telling = [all(values == column[0] for values in column) for column in zip(*columns, strict=True)]
    # A frame's type and echo hold even where their counts differ.
    telling[:2] = True, True
    ordered = [
        sorted(place, key=lambda frame: (*compress(tags(frame), telling), frame.number, frame.index))
        for place in places
    ]
    volumes = [list(volume) for volume in zip(*ordered, strict=True)]
    return sorted(volumes, key=lambda volume: (*compress(volume[0].order, telling), volume[0].number, volume[0].index))


def _steps(volume: Sequence[Frame]) -> np.ndarray:
    return np.linalg.norm(np.diff([frame.position for frame in volume], axis=0), axis=1)


def _check_whole(volume: list[Frame]) -> None:
    """The spacing may change with the slices' thickness, or for a run whose numbers show that none is lost."""
    steps = _steps(volume)
    thickness = [frame.thickness for frame in volume]
    within = defaultdict(list)
    for step, pair in zip(steps, pairwise(thickness), strict=True):
        if pair[0] == pair[1]:
            within[pair[0]].append(step)
    usual = np.array([median_low(within[own] or steps) for own in thickness])
    allowed = np.maximum(usual[1:], usual[:-1])
    if all(frame.number for frame in volume) and (np.abs(np.diff([frame.number[0] for frame in volume])) == 1).all():
        beside = np.pad(steps, 1)
        allowed = np.maximum.reduce([allowed, beside[2:], beside[:-2]])
    if (steps > (1 + UNEVENNESS) * allowed).any():
        widest = int((steps / allowed).argmax())
        raise UnreadableError(
            f"there is a gap of {steps[widest]:.4g} mm after slice {widest + 1} of {len(volume)}, "
            f"where the others are {allowed[widest]:.4g} mm apart: slices are missing"
        )
    offsets = np.subtract([frame.position for frame in volume], volume[0].position)
    if np.linalg.norm(np.cross(offsets, offsets[-1]), axis=1).max() > UNEVENNESS * usual.max() * steps.sum():
        raise UnreadableError("its slices are shifted sideways against each other, and do not form a volume")
