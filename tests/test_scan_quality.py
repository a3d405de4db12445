"""Each measure of quality answers to its own fault, on any grid."""

import numpy as np
import pytest
import torch
from scipy import ndimage

from monai_ood.data.phantoms import phantom
from monai_ood.transforms.intensity import TISSUE, normalise_mri
from monai_ood.transforms.scan_quality import scan_quality
from monai_ood.transforms.skull import skull_share
from tests import faults

HEADS = {dims: phantom(np.random.default_rng(0), size, dims)[0].astype(float) for dims, size in ((2, 128), (3, 64))}


def quality(values):
    normalised = normalise_mri(torch.tensor(values.copy()).float()[None])
    return scan_quality(normalised, [200 / len(values)] * values.ndim)


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("shift", [1 / 2, 1 / 3])
def test_a_ghosts_strength_and_axis_are_measured(dims, shift):
    head = HEADS[dims]
    measures = quality(head + 0.2 * np.roll(head, round(shift * len(head)), 1))
    assert measures["ghost_to_signal"].item() == pytest.approx(0.2, abs=0.07) and measures["echo"].argmax() == 1
    assert quality(head)["ghost_to_signal"] < 0.5 * measures["ghost_to_signal"]


@pytest.mark.parametrize("dims", [2, 3])
def test_the_signal_to_noise_ratio_is_that_of_the_added_noise(dims):
    clean = normalise_mri(torch.tensor(ndimage.gaussian_filter(HEADS[dims], 1.5)).float()[None])
    noisy = clean + TISSUE / 20 * torch.randn(clean.shape, generator=torch.Generator().manual_seed(0))
    measures = scan_quality(noisy, [3.0] * dims)
    assert (measures["snr"].item(), 1 / measures["air_noise"].item()) == pytest.approx((20, 20), rel=0.15)


@pytest.mark.parametrize("axis", range(3))
def test_blur_and_motion_are_told_apart_and_have_an_axis(axis):
    clean, blurred, moved = (quality(fault(HEADS[3], axis)) for fault in (lambda x, _: x, faults.blur, faults.motion))
    assert (blurred["sharpness"] / clean["sharpness"]).argmin() == (moved["line_steps"]).argmax() == axis
    assert moved["line_steps"][axis] > 2 * max(blurred["line_steps"].max(), clean["line_steps"].max())
    assert blurred["fine_detail"][axis] < moved["fine_detail"][axis] - 1


def test_sharpness_is_in_physical_units():
    values = normalise_mri(torch.tensor(HEADS[3]).float()[None])
    thin, thick = (scan_quality(values, [3, 3, mm])["sharpness"] for mm in (3, 6))
    assert (thick / thin).tolist() == pytest.approx([1, 1, 0.5], rel=0.15)


@pytest.mark.parametrize("shape", [(2, 2), (3, 50), (2, 2, 2), (40, 40, 2), (5, 7, 9)])
def test_tiny_grids_give_finite_measures(shape):
    measures = quality(np.random.default_rng(0).random(shape))
    assert all(values.isfinite().all() for values in measures.values())


@pytest.mark.parametrize("dims", [2, 3])
def test_a_skull_is_seen(dims):
    spacing = torch.full((dims,), 200 / len(HEADS[dims]))
    whole, stripped = (
        skull_share(normalise_mri(torch.tensor(values).float()[None]), spacing)
        for values in (HEADS[dims], faults.stripped(HEADS[dims]))
    )
    assert whole > 0.7 and stripped < 0.2
