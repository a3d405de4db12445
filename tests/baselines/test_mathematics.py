import math

import numpy as np
import pytest
import torch
from sklearn import decomposition, ensemble, neighbors, svm
from torch.distributions import Normal

from monai_ood import InputError
from monai_ood.baselines import classical
from monai_ood.baselines.classifier import Classifier, ODINStatistics, VoteStatistics
from monai_ood.baselines.decoders import CategoricalVAE, GaussianVAE
from monai_ood.baselines.ensemble import Ensemble
from monai_ood.baselines.glow import Glow
from monai_ood.baselines.likelihood import BigeminalLikelihoodLoss, InputComplexity, LikelihoodLoss, likelihoods
from monai_ood.baselines.likelihood import LikelihoodStatistics as Likelihoods
from monai_ood.baselines.likelihood_ratio import BackgroundLoss, RatioStatistics
from monai_ood.baselines.pixelcnn import PixelCNN
from monai_ood.baselines.pretrained import load_dino
from monai_ood.baselines.waic import WAICStatistics
from monai_ood.networks import VAE

EVERY_LEVEL = torch.arange(256.0).reshape(-1, 1, 1, 1) / 255


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def close(ours, theirs, tolerance=1e-4):
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def test_the_classical_scores_are_scikit_learns(monkeypatch):
    monkeypatch.setattr(classical, "_seed", lambda: 7)
    train, test = torch.randn(300, 8) * torch.arange(1, 9), 4 * torch.randn(20, 8)

    def ours(score):
        score.state.update(score.learn(train))
        return score({"features": test})["score"]

    pca = decomposition.PCA(3).fit(train)
    close(
        ours(classical.PCAError(components=3)),
        np.linalg.norm(test.numpy() - pca.inverse_transform(pca.transform(test)), axis=1),
    )
    close(ours(classical.NearestNeighbours()), neighbors.NearestNeighbors().fit(train).kneighbors(test)[0].mean(1))
    close(ours(classical.OneClassSVM()), -np.log(svm.OneClassSVM(nu=0.1).fit(train).score_samples(test)), 1e-3)
    close(ours(classical.IsolationForest()), -ensemble.IsolationForest(random_state=7).fit(train).score_samples(test))


@pytest.mark.parametrize("prior_std", [1.0, 0.05])
def test_a_pixelcnns_probabilities_add_up_to_one(prior_std):
    images = torch.rand(1, 1, 3, 3).repeat(256, 1, 1, 1)
    images[..., 1:2, 1:2] = EVERY_LEVEL
    close(PixelCNN().log_probabilities(images, prior_std)[:, 0, 1, 1].exp().sum(), 1)


@pytest.mark.parametrize("size", [(9,), (4, 4), (3, 3, 3)])
def test_a_pixelcnn_sees_only_earlier_pixels(size):
    network, images = PixelCNN(2, size), torch.rand(1, 2, *size).repeat(2, *[1] * (1 + len(size)))
    images.flatten(2)[1, :, 5] = 0
    before, after = network.log_probabilities(images).flatten(2)
    close(before[:, :5], after[:, :5], 1e-6)
    assert (before[:, 6] != after[:, 6]).all()


def disturbed_glow(size):
    network = Glow(1, size, 4, 2, 1).eval()
    for parameter in network.parameters():
        parameter += 0.1 * torch.randn_like(parameter)
    return network


def test_glows_determinant_is_its_jacobians():
    network, values = disturbed_glow((4, 4)), torch.randn(1, 1, 4, 4)
    jacobian = torch.autograd.functional.jacobian(lambda x: network.flow(x)[0], values).reshape(16, 16)
    close(network.flow(values)[1], torch.linalg.slogdet(jacobian)[1][None])


def test_glows_probabilities_add_up_to_one():
    pairs = torch.cartesian_prod(*[EVERY_LEVEL.flatten()] * 2)[:, None]
    close(disturbed_glow((2,))(pairs, 0.3).exp().sum(), 1, 1e-2)


@pytest.mark.parametrize("kind", [CategoricalVAE, GaussianVAE])
def test_a_decoders_probabilities_add_up_to_one(kind):
    network = kind(2, channels=[4])
    decoded = 0.5 + 0.1 * torch.randn(1, kind.outputs, 1, 1) - torch.arange(kind.outputs).reshape(-1, 1, 1) % 2
    masses = network.log_likelihood(decoded.expand(256, -1, -1, -1), EVERY_LEVEL).exp()
    close(masses.sum(), 1, 1e-2)
    close((masses * EVERY_LEVEL).sum(), network.expected(decoded).item(), 1e-2)


def test_importance_weighting_approaches_the_true_likelihood():
    network, image = VAE(1, channels=[4], vector_size=1, noise_std=0.03).eval(), torch.rand(1, 1, 8)
    network.from_vector.weight *= 10
    latents = torch.linspace(-6, 6, 2001)[:, None]
    joint = network.log_likelihood(network.decode({"vector": latents}, [8]), image).sum((1, 2))
    true = (joint + Normal(0, 1).log_prob(latents[:, 0])).logsumexp(0) + math.log(12 / 2000)
    found = likelihoods(network, image, 300)
    assert abs(found["log_likelihood"] - true) < (true - found["elbo"]) / 3


def test_complexity_discounts_what_a_compressor_cannot_shorten():
    images = torch.cat([torch.rand(1, 1, 32, 32), torch.zeros(1, 1, 32, 32)])
    statistics = Likelihoods()(images, PixelCNN()) | {"log_likelihood": torch.full((2,), -8192 * math.log(2))}
    noise, flat = InputComplexity()(statistics)["score"]
    assert -1200 < noise < 0 and flat > 7000


def test_waic_and_the_ratio_compare_the_members():
    network, images = Ensemble(PixelCNN(), 2), torch.rand(3, 1, 4, 4)
    first, second = (member(images) for member in network.members)
    assert (first != second).all()
    close(RatioStatistics()(images, network)["likelihood_ratio"], first - second)
    close(WAICStatistics()(images, network)["waic"], (first + second) / 2 - (first - second) ** 2 / 4)


def test_only_the_background_model_is_mutated_and_decayed():
    network, loss = Ensemble(PixelCNN(), 2), BackgroundLoss(LikelihoodLoss(), 0.3, 10)
    batch = loss.prepare({"image": torch.full((8, 1, 16, 16), 0.5)})
    close((batch["mutated"] != 0.5).float().mean(), 0.3, 0.03)
    terms = loss(network, batch)
    close(terms["full"], -network.members[0](batch["image"]).mean() / 256)
    close(terms["background"], -network.members[1](batch["mutated"]).mean() / 256)
    squares = sum(value.square().sum() for name, value in network.members[1].named_parameters() if "weight" in name)
    close(terms["loss"] - terms["full"] - terms["background"], 10 * squares / 256)


def test_the_simple_set_gets_the_narrow_prior():
    network, batch = PixelCNN(), {"image": torch.rand(2, 1, 4, 4), "simple": torch.rand(3, 1, 4, 4)}
    expected = -(network(batch["image"]).mean() + network(batch["simple"], 0.1).mean()) / 16
    close(BigeminalLikelihoodLoss(0.1)(network, batch)["loss"], expected)


def test_odins_step_raises_the_confidence():
    network, images = Classifier(classes=3).eval(), torch.rand(4, 1, 8, 8)
    plain = ODINStatistics(1, 0)(images, network)["confidence"]
    close(plain.exp() / 3, network(images).softmax(1).amax(1))
    assert (ODINStatistics(1, 0.01)(images, network)["confidence"] > plain).all()


def test_an_ensemble_averages_probabilities():
    network, images = Ensemble(Classifier(), 3, classes=4).eval(), torch.rand(4, 1, 8, 8)
    mean = torch.stack([member(images).softmax(1) for member in network.members]).mean(0)
    close(VoteStatistics()(images, network)["confidence"].sigmoid(), mean.amax(1))


def test_dino_gives_the_features_of_the_reference_implementation(tiny_dino):
    """The expected values are those of `transformers.Dinov2Model` for the same weights."""
    images = torch.linspace(0, 1, 192).reshape(1, 3, 8, 8)
    close(load_dino(str(tiny_dino), 4).eval()(images)[0, :4], [0.735684, 0.003581, 0.216287, 0.409499])


def test_a_folder_without_a_dino_is_explained(tiny_dino, tmp_path):
    with pytest.raises(InputError, match="no DINOv2 model"):
        load_dino(str(tmp_path))
