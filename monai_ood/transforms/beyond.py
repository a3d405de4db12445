"""What lies outside the part of a scan that the network looks at."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from monai_ood.grids import enlarge, shrink
from monai_ood.transforms.intensity import foreground
from monai_ood.transforms.orientation import Oriented

_CELL_MM = 4.0


class Beyond(NamedTuple):
    size: Tensor  # the root of the largest such thing's volume in ml, which varies about evenly among normal heads
    map: Callable[[], Tensor]  # 1 in it, on the input's grid


def beyond(head: Oriented, expected: Callable[[Tensor], Tensor]) -> Beyond:
    """`expected` takes positions in the head's voxels, shaped (3, ...), and says where tissue may lie."""
    shape, undo = np.array(head.values.shape[1:]), head.undo
    grid = np.minimum(shape, np.ceil(shape * head.spacing / _CELL_MM)).astype(int)
    axes = [(torch.arange(new) + 0.5) * (old / new) - 0.5 for old, new in zip(shape, grid, strict=True)]
    tissue = foreground(shrink(head.values[None, :1], grid.tolist()))[0, 0] > 0.9
    regions, _ = ndimage.label((tissue & ~expected(torch.stack(torch.meshgrid(axes, indexing="ij")).float())).numpy())
    cells = np.bincount(regions[regions > 0], minlength=1)
    largest = torch.from_numpy((regions == cells.argmax()) & (regions > 0)).float()
    ml = cells.max() * (head.spacing * shape / grid).prod() / 1000
    return Beyond(
        torch.tensor([ml**0.5], dtype=torch.float32), lambda: undo(enlarge(largest[None, None], shape.tolist())[0])
    )
