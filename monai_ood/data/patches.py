"""Training on patches of large images, where they have most to teach."""

import math

import torch
from torch import Tensor

from monai_ood.grids import Batch

_MOST_A_CASE = 3
_ELSEWHERE = 0.005  # a little of everything else is drawn too, so that the network has seen it


class Patches:
    """Cuts cubes from the images of a batch in turn, with the same cubes of its context. Half are mirrored.

    Args:
        context: (1, channels, *size) on a grid that is a whole number of times coarser than the images'. Its last
            channel says where to cut. It must be its own mirror image along the first axis.
        side: of a cube, in pixels.
        pixels: about as many cubes are cut as hold this many.
    """

    def __init__(self, context: Tensor, side: int, pixels: int) -> None:
        self.context, self.side, self.pixels = context[0], side, pixels
        self.weights = (context[0, -1] + _ELSEWHERE * (context[0, 0] > 0.1)).flatten().cpu() + 1e-12

    def __call__(self, batch: Batch) -> Batch:
        images, grid = batch["image"], self.context.shape[1:]
        factor = images.shape[2] // grid[0]
        sides = [min(length, self.side // factor) for length in grid]
        count = min(_MOST_A_CASE * len(images), max(2, round(self.pixels / math.prod(factor * side for side in sides))))
        owners = torch.arange(count, device=images.device) % len(images)
        centres = torch.multinomial(self.weights, count, replacement=True)
        corners = torch.stack(torch.unravel_index(centres, grid), 1) - torch.tensor(sides) // 2
        corners = corners.clamp(min=0).minimum(torch.tensor(grid) - torch.tensor(sides))
        patches: list[Tensor] = []
        contexts: list[Tensor] = []
        for number, (corner, mirrored) in enumerate(zip(corners.tolist(), torch.rand(len(corners)) < 0.5, strict=True)):
            flips = [1] if mirrored else []
            for source, scale, cut in ((images[number % len(images)], factor, patches), (self.context, 1, contexts)):
                box = [slice(scale * start, scale * (start + side)) for start, side in zip(corner, sides, strict=True)]
                cut.append(source[:, *box].flip(flips))
        return batch | {
            "image": torch.stack(patches),
            "context": torch.stack(contexts),
            "label": batch["label"][owners],
        }
