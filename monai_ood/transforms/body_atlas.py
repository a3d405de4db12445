"""An atlas of any anatomy, whose scans may begin and end anywhere."""

import itertools
from functools import cached_property, partial

import torch
from scipy import ndimage
from torch import Tensor

from monai_ood.transforms.atlas import Atlas, Grid, grid_points, moved

_CELLS, _ROOM = 20, 32  # along the longest side of the grid that shifts are tried on; and with room to shift
_TURNS_FITTED = 2
_LEAST_SEARCHED = 0.05
_TURNS = torch.stack(
    [
        torch.eye(3)[list(order)] * torch.tensor(signs)
        for order in itertools.permutations(range(3))
        for signs in itertools.product((1, -1), repeat=3)
    ]
)[1:]


class BodyAtlas(Atlas):
    """Left and right may differ, and findings are looked for in all of it."""

    mirrored, caution = False, 1e-3

    @cached_property
    def places(self) -> Tensor:
        """Most where normal cases agree. Dark organs, such as the lungs, lie within the body's outline."""
        slices = (self.tissue > 0.5).unbind(2)
        body = torch.stack([torch.from_numpy(ndimage.binary_fill_holes(own.numpy())) for own in slices], 2)
        steady = (self.smoothed(self.agreement, 6) / 0.6).clamp(max=1) ** 3
        return steady.clamp(min=_LEAST_SEARCHED) * torch.maximum(self.tissue, body) * (2 * self.covered).clamp(max=1)

    @cached_property
    def core(self) -> Tensor:
        return super().core * self.covered**2

    def first_guess(self, head: Grid) -> Tensor:
        """The best shift on a coarse grid, unless none does better."""
        starts = (self._shifted(head, torch.eye(3)[None])[1][0], torch.eye(3, 4))
        return max(starts, key=partial(self.likeness, head))

    def likeness_if_turned(self, head: Grid) -> float:
        """Every other order and direction of the axes is tried roughly, and the likeliest are fitted."""
        rough, starts = self._shifted(head, _TURNS)
        likeliest = starts[rough.topk(_TURNS_FITTED).indices]
        return max(self.likeness(head, start) for start in (*likeliest, *likeliest * torch.tensor([1, 1, 1, 0])))

    def _shifted(self, head: Grid, turns: Tensor) -> tuple[Tensor, Tensor]:
        """For each turn, the highest correlation that a shift gives where both have been scanned, and that map."""
        points, step = self._cells
        soft = head.blurred(step / 3)
        cubes = torch.stack([soft.at(moved(torch.column_stack([turn, torch.zeros(3)]), points)) for turn in turns])
        values, covered = cubes[:, 0] / cubes[:, 1].clamp(min=0.3), cubes[:, 1]
        theirs, ours = _spectra(values, covered), self._spectra.conj()

        def summed(own: int, other: int) -> Tensor:
            return torch.fft.irfftn(ours[own] * theirs[other], [_ROOM] * 3).flatten(1)

        shared = summed(0, 0).clamp(min=1e-3)
        mean, other = summed(1, 0) / shared, summed(0, 1) / shared
        variances = (summed(2, 0) / shared - mean**2).clamp(min=1e-4) * (summed(0, 2) / shared - other**2).clamp(
            min=1e-4
        )
        overlap = shared / shared.max()
        # A small overlap correlates well by chance.
        fits = (summed(1, 1) / shared - mean * other) / variances.sqrt() * overlap**0.25
        best, where = torch.where(overlap > 0.4, fits, -1).max(1)
        shifts = (torch.stack(torch.unravel_index(where, [_ROOM] * 3), 1) + _ROOM // 2) % _ROOM - _ROOM // 2
        return best, torch.cat([turns, turns @ (step * shifts[:, :, None])], 2)

    @cached_property
    def _cells(self) -> tuple[Tensor, float]:
        step = max(self.mean.shape[1:]) * self.mm / _CELLS
        return grid_points([_CELLS] * 3, step), step

    @cached_property
    def _spectra(self) -> Tensor:
        points, step = self._cells
        weights = self.covered * (4 * self.inside).clamp(max=1)
        return _spectra(*Grid(torch.stack([self.mean[0], weights]), self.mm).blurred(step / 3).at(points))


def _spectra(values: Tensor, weights: Tensor) -> Tensor:
    """Of the weighted powers 0, 1 and 2."""
    return torch.fft.rfftn(torch.stack([weights, weights * values, weights * values**2]), [_ROOM] * 3)
