import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Normal, kl_divergence

from monai_ood.losses import BigeminalLoss, ELBOLoss, INCPLoss
from monai_ood.losses.elbo import negative_elbo
from monai_ood.networks import VAE, Posterior
from monai_ood.networks.blocks import fold, for_device, unfold
from monai_ood.transforms import Augmentation, GaussianNoise, LocalCorruption, Simplification, StructuredCorruption

SHAPES = [(6, 2, 40), (6, 3, 20, 24), (6, 1, 12, 16, 12)]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def gaussian(posterior):
    return Normal(posterior.mean, (posterior.log_variance / 2).exp())


def small_vae(shape, **latents):
    return VAE(len(shape) - 2, shape[1], (8, 8), **{"vector_size": 4, "spatial_channels": 2} | latents).eval()


@given(st.floats(0.01, 5), st.floats(-3, 3))
def test_kl_equals_torchs(std, mean):
    posterior = Posterior(torch.randn(4, 5).double(), 2 * torch.randn(4, 5).double())
    prior = Normal(torch.tensor(mean, dtype=torch.float64), torch.tensor(std, dtype=torch.float64))
    torch.testing.assert_close(posterior.kl(std, mean), kl_divergence(gaussian(posterior), prior))
    wide = Normal(posterior.mean, prior.scale)
    torch.testing.assert_close(posterior.incp_kl(std), kl_divergence(gaussian(posterior), wide))


@pytest.mark.parametrize("extra_blocks", [0, 1])
@given(st.lists(st.integers(1, 21), min_size=1, max_size=3), st.sampled_from([(4, 0), (0, 2), (4, 2)]))
def test_any_size_comes_back_the_same_size(extra_blocks, size, latents):
    images = torch.rand(2, 3, *size)
    network = small_vae(images.shape, vector_size=latents[0], spatial_channels=latents[1], extra_blocks=extra_blocks)
    assert for_device(network, torch.device("cpu"))(images).shape == images.shape
    assert torch.equal(unfold(fold(images, 2), 2, size), images)


def test_the_log_variance_is_bounded():
    for posterior in small_vae(SHAPES[1]).encode(1e6 * torch.rand(SHAPES[1])).posteriors.values():
        assert posterior.kl().isfinite().all()


@pytest.mark.parametrize("prior_std", [1.0, 0.05])
def test_the_elbo_equals_its_definition(prior_std):
    images, network = torch.rand(SHAPES[1]), small_vae(SHAPES[1], spatial_channels=0)
    posterior = network.encode(images).posteriors["vector"]
    torch.manual_seed(1)
    decoded = network.decode({"vector": gaussian(posterior).rsample()}, images.shape[2:])
    likelihood = (Normal(decoded, network.noise_std).log_prob(images) - math.log(255)).flatten(1).sum(1)
    divergence = kl_divergence(gaussian(posterior), Normal(0, prior_std)).sum(1)
    torch.manual_seed(1)
    torch.testing.assert_close(negative_elbo(network, images, prior_std), (divergence - likelihood) / images[0].numel())


def test_without_negatives_incp_is_the_elbo():
    images, network, loss = (
        torch.rand(SHAPES[1]),
        small_vae(SHAPES[1]),
        INCPLoss(contrast=0, whole_share=0, local_share=0),
    )
    values = []
    for candidate in (loss, ELBOLoss()):
        torch.manual_seed(1)
        values.append(candidate(network, candidate.prepare({"image": images}))["loss"])
    torch.testing.assert_close(*values)


def test_the_incp_term_counts_only_negatives():
    network = small_vae(SHAPES[1], spatial_channels=0)
    loss = INCPLoss(GaussianNoise(), whole_share=0.5, whole_weight=1, gamma=3, contrast=0)
    batch = loss.prepare({"image": torch.rand(SHAPES[1])})
    posterior = network.encode(batch["image"][:3]).posteriors["vector"]
    expected = kl_divergence(gaussian(posterior), Normal(posterior.mean, loss.wide_std)).mean() / 2
    terms = loss(network, batch)
    torch.testing.assert_close(terms["incp_kl"], expected)
    torch.testing.assert_close(terms["loss"], 3 * expected - terms["elbo"])


def test_the_simple_set_meets_the_narrow_prior():
    network, images = small_vae(SHAPES[1], spatial_channels=0), torch.rand(SHAPES[1])
    terms = {}
    for std in (1.0, 0.05):
        torch.manual_seed(1)
        terms[std] = BigeminalLoss(std)(network, {"image": images, "simple": images / 2})
    posterior = network.encode(images / 2).posteriors["vector"]
    gap = (posterior.kl(0.05) - posterior.kl(1.0)).sum(1).mean() / images[0].numel()
    torch.testing.assert_close(terms[0.05]["basic"], terms[1.0]["basic"])
    torch.testing.assert_close(terms[0.05]["simple"] - terms[1.0]["simple"], gap)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "change",
    [StructuredCorruption(), Simplification(), GaussianNoise(), Augmentation([0], 9, 0.1, 0.1, 1, 0.1, 0.1, 0.1)],
)
def test_batch_transforms_change_every_image_and_not_their_input(shape, change):
    images = torch.rand(shape)
    original, changed = images.clone(), change(images)
    assert torch.equal(images, original)
    assert changed.shape == shape and changed.isfinite().all()
    assert ((changed - images).flatten(1).abs().amax(1) > 0.01).all()


@pytest.mark.parametrize("size", [(64,), (32, 32), (16, 16, 16)])
def test_lesions_lie_in_the_anatomy_and_are_as_often_dark_as_bright(size):
    images = torch.zeros(300, 1, *size)
    images[..., : size[-1] // 2] = 0.5
    changed, region = LocalCorruption(regions=1, presence=1, radius=(0.2, 0.4), foreground=0.2)(images)
    assert not region[images == 0].any()
    shifts = ((changed - images) * region).flatten(1).sum(1)
    assert 0.4 < (shifts < 0).float().mean() < 0.6 and 0.4 < (shifts > 0).float().mean() < 0.6
