"""The geometry of a DICOM series: from frames in any order to evenly spaced volumes."""

from collections.abc import Sequence

import numpy as np

from monai_ood.data.formats.common import LPS_TO_RAS, UnreadableError
from monai_ood.data.formats.dicom_header import Frame

SAME_PLACE_MM = 0.01
SAME_DIRECTION = 0.002
UNEVENNESS = 0.25  # of the slice spacing; headers round their positions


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
    places = [list({(frame.instance, frame.order): frame for frame in place}.values()) for place in places]  # copies
    _check_even([place[0] for place in places])
    counts = [len(place) for place in places]
    if min(counts) != max(counts):
        raise UnreadableError(
            f"slices are missing: position {counts.index(min(counts)) + 1} of {len(places)} "
            f"has {min(counts)} images where others have {max(counts)}"
        )
    return [list(volume) for volume in zip(*places, strict=True)]


def affine_of(volume: Sequence[Frame]) -> np.ndarray | None:
    """From (column, row, slice) to RAS. A tilted gantry gives a sheared affine."""
    first = volume[0]
    if not first.placed or len(volume) == 1:
        return None
    affine = np.eye(4)
    affine[:3, :2] = np.reshape(first.orientation, (2, 3)).T * first.spacing[::-1]
    affine[:3, 2] = np.subtract(volume[-1].position, first.position) / (len(volume) - 1)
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
    return [sorted((frames[i] for i in place), key=lambda frame: frame.order) for place in np.split(ascending, starts)]


def _check_even(volume: list[Frame]) -> None:
    positions = np.array([frame.position for frame in volume])
    steps = np.linalg.norm(np.diff(positions, axis=0), axis=1)
    usual = np.sort(steps)[(len(steps) - 1) // 2]
    widest = int(steps.argmax())
    if steps[widest] > (1 + UNEVENNESS) * usual:
        raise UnreadableError(
            f"there is a gap of {steps[widest]:.4g} mm after slice {widest + 1} of {len(volume)}, "
            f"where the others are {usual:.4g} mm apart: slices are missing"
        )
    evenly = np.linspace(positions[0], positions[-1], len(positions))
    if np.linalg.norm(positions - evenly, axis=1).max() > UNEVENNESS * usual:
        raise UnreadableError(f"its slices are unevenly placed, {steps.min():.4g} to {steps.max():.4g} mm apart")
