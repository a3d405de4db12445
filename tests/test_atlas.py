"""Laying heads over the atlas, and training on patches of them."""

import numpy as np
import pytest
import torch
from scipy import ndimage

from monai_ood.data.patches import Patches
from monai_ood.data.phantoms import phantom
from monai_ood.transforms import HeadSlices, Lesions
from monai_ood.transforms.atlas import Atlas, Grid, grid_points, moved
from monai_ood.transforms.intensity import normalise_mri

SIZE, MM = (32, 32, 32), 6.25


def head(seed):
    values = normalise_mri(torch.tensor(phantom(np.random.default_rng(seed), 32, 3)[0]).float()[None])
    return Grid(torch.cat([values, torch.ones_like(values)]), MM)


@pytest.fixture(scope="module")
def atlas():
    return Atlas.of([head(seed) for seed in range(8)], SIZE)


def test_a_known_move_is_recovered(atlas):
    move = torch.tensor([[1.05, 0, 0, 6], [0, 0.98, -0.17, -8], [0, 0.17, 0.98, 4]])
    displaced = Grid(head(9).at(moved(move, grid_points(SIZE, MM))), MM)
    before, after = (atlas.place(grid, deform=False).affine for grid in (head(9), displaced))
    points = grid_points((3, 3, 3), 40)
    assert (moved(move, moved(after, points)) - moved(before, points)).norm(dim=0).max() < MM / 2


def test_a_ramp_of_brightness_is_recovered_beside_a_lesion(atlas):
    placed = head(9).at(atlas.place(head(9)).in_head(SIZE, MM))
    shaded = placed.clone()
    shaded[0] *= (0.2 * atlas.points[1] / 80).exp()
    shaded[0, 18:23, 18:23, 14:19] *= 0.4
    assert (atlas.shading(shaded, 1) - atlas.shading(placed, 1)).tolist() == pytest.approx([0, 0, 0.2, 0], abs=0.03)


def test_a_patch_comes_with_its_own_context():
    context = torch.rand(1, 2, 12, 14, 10)
    image = context[:, :1].repeat_interleave(2, 2).repeat_interleave(2, 3).repeat_interleave(2, 4)
    batch = Patches(context, 8, 20 * 8**3)({"image": image.expand(7, -1, -1, -1, -1), "label": torch.full((7,), 3)})
    assert batch["image"].shape == (20, 1, 8, 8, 8) and batch["label"].tolist() == [3] * 20
    assert torch.equal(batch["image"][..., ::2, ::2, ::2], batch["context"][:, :1])


@pytest.mark.parametrize("dims", [2, 3])
def test_a_spots_size_is_in_millimetres(dims):
    torch.manual_seed(0)
    lesions, diameters = Lesions(mass_presence=0, spots=0.3, spot_radius=(5, 5), darker=0), []
    for mm in (1, 2):
        images = torch.full((30, 1, *[48 // mm] * dims), 0.5)
        changed, mask = lesions(images, mm)
        assert (changed[mask > 0] > 0.5).all() and (changed >= 0.5).all()
        boxes = [box for own in mask[:, 0] for box in ndimage.find_objects(ndimage.label(own)[0])]
        diameters.append(mm * np.median([side.stop - side.start for box in boxes for side in box]))
    assert diameters == pytest.approx([10, 10], abs=2)


@pytest.mark.parametrize("shape", [(3, 1, 4, 5), (1, 2, 3, 4, 5)])
def test_items_carry_their_measures(shape):
    images, measures = torch.rand(shape), {"one": torch.rand(1), "field": torch.rand(3, 2, 5)}
    preprocessing = HeadSlices()
    found, carried = preprocessing.unpacked(preprocessing.packed(images, measures))
    assert torch.equal(found, images)
    assert all(torch.equal(row, values) for name, values in measures.items() for row in carried[name])
