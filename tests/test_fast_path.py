"""What the fast path rests on: shortcuts that change no value, and steps in which a GPU would never wait."""

import copy

import pytest
import torch
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

from monai_ood.api import build_trainer
from monai_ood.bundles import bundle_names
from monai_ood.grids import channels_last, enlarge, shrink
from monai_ood.networks import VAE
from monai_ood.networks.blocks import Block, doubled, mean_over_space
from monai_ood.networks.convolutions import convolution
from monai_ood.networks.optimiser import Muon
from monai_ood.parts import rebuilt
from monai_ood.transforms import Augmentation
from monai_ood.transforms.augmentation import _rotations
from monai_ood.transforms.fields import sample_at
from tests.devices import TOLERANCE, disagreement
from tests.support import GLIMPSE

SHAPES = {"blood_cell": (3, 32, 32), "brain_mri_3d": (1, 16, 16, 16), "eeg": (1, 128), "volume": (1, 16, 16, 16)}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("size", [(1,), (5, 1), (2, 2, 2), (2, 5, 5), (4, 1, 5), (3, 3, 3), (4, 5, 4)])
def test_bfloat16_gives_the_right_gradient_on_tiny_grids(size, stride):
    layer, gradients = convolution(len(size), 96, 96, stride=stride), []
    batch = torch.randn(2, 96, *size).contiguous(memory_format=channels_last(len(size) + 2))
    for reduced in (False, True):
        with torch.autocast("cpu", enabled=reduced):
            result = layer(batch)
        for halves in (1, 2, 4, 8):
            torch.full((halves * layer.weight.numel() // 2,), 1e30)  # so that stray memory does not happen to be 0
        gradients += torch.autograd.grad(result, layer.weight, torch.ones_like(result))
    torch.testing.assert_close(*gradients, atol=0.03 * gradients[0].abs().max(), rtol=0)


@pytest.mark.parametrize("size", [(7,), (7, 6), (7, 6, 5)])
def test_shortcuts_equal_torchs_own_operations(size):
    batch, larger = torch.randn(3, 4, *size), [2 * length - length % 2 for length in size]
    mode = ("linear", "bilinear", "trilinear")[len(size) - 1]
    torch.testing.assert_close(enlarge(batch, larger), functional.interpolate(batch, larger, mode=mode))
    torch.testing.assert_close(doubled(batch, larger), functional.interpolate(batch, larger))
    torch.testing.assert_close(mean_over_space(batch), batch.flatten(2).mean(2))
    spin = torch.randn(5, len(size), len(size))
    torch.testing.assert_close(_rotations(spin - spin.mT), torch.linalg.matrix_exp(spin - spin.mT))

    block = Block(len(size), 4, 6, stride=2)
    for parameter in block.norm.parameters():
        torch.nn.init.normal_(parameter)
    block(3 * batch + 1)
    torch.testing.assert_close(block.eval()(batch), block.norm(block.convolution(batch)).relu())
    layer, plain = convolution(len(size), 4, 6, 1), getattr(functional, f"conv{len(size)}d")
    torch.testing.assert_close(layer(batch), plain(batch, layer.weight, layer.bias))


@pytest.mark.parametrize("padding", ["zeros", "border"])
def test_volumes_are_sampled_and_averaged_as_torch_does(padding):
    volumes, positions = torch.randn(2, 3, 7, 16, 25), 2.6 * torch.rand(2, 3, 9, 8, 7) - 1.3
    plain = functional.grid_sample(volumes, positions.flip(1).movedim(1, -1), "bilinear", padding, False)
    torch.testing.assert_close(sample_at(volumes, positions, padding), plain, atol=1e-4, rtol=0)
    torch.testing.assert_close(shrink(volumes, (10, 10, 4)), functional.adaptive_avg_pool3d(volumes, (10, 10, 4)))


def test_a_remembered_matrix_serves_gradients_after_inference_and_leaves_a_trace_general():
    with torch.inference_mode():
        shrink(torch.ones(1, 1, 11, 13, 17), (2, 3, 4))
    shrink(torch.ones(1, 1, 11, 13, 17, requires_grad=True), (2, 3, 4)).sum().backward()
    network, volume = VAE(3, channels=(4, 4), vector_size=2).eval(), torch.rand(1, 1, 26, 30, 24)
    torch.testing.assert_close(torch.jit.script(network)(volume), network(volume))


def test_augmentation_keeps_each_image_beside_its_label():
    images = torch.arange(12.0).view(-1, 1, 1, 1).expand(-1, 1, 8, 8)
    torch.testing.assert_close(Augmentation(degrees=20, zoom=0.1, moved=0.5)(images), images)


class NoCopiesToTheDevice(TorchDispatchMode):
    """On the meta device, reading a value fails by itself."""

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        options = options or {}
        result = function(*arguments, **options)
        tensors = [item for item in arguments if isinstance(item, torch.Tensor)]
        if isinstance(result, torch.Tensor) and result.is_meta:
            assert not any(item.is_cpu and item.ndim for item in tensors), function
        return result


class NoTensorsFromLists(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **(options or {}))
        assert not (function in (torch.tensor, torch.as_tensor, torch.Tensor.new_tensor) and result.is_meta)
        return result


def parts_of(bundle, method, device):
    trainer, shape = build_trainer(bundle, method, None, {"device": "cpu"}), SHAPES.get(bundle, (1, 32, 32))
    network = rebuilt(trainer.network, in_channels=shape[0], classes=3).to(device)
    batch = {"image": torch.rand(16, *shape, device=device), "label": torch.randint(3, (16,), device=device)}
    return trainer, network, batch


@pytest.mark.parametrize("method", ["incp", "bigeminal"])
@pytest.mark.parametrize("bundle", bundle_names())
def test_a_step_neither_reads_from_the_device_nor_copies_to_it(bundle, method):
    trainer, network, batch = parts_of(bundle, method, "meta")
    optimiser = Muon(copy.deepcopy(network).to_empty(device="cpu"), 0.1)
    optimiser.kernels = [kernel for kernel in network.parameters() if kernel.ndim > 2]
    optimiser.momenta = list(map(torch.zeros_like, optimiser.kernels))

    def step():
        prepared = trainer.loss.prepare(batch | {"image": trainer.augmentation(batch["image"])})
        trainer.loss(network, prepared)["loss"].backward()
        optimiser.update()

    step()  # constants are copied once
    with NoCopiesToTheDevice(), NoTensorsFromLists():
        step()


def test_the_loss_compiles_as_one_graph():
    trainer, network, batch = parts_of("brain_mri_2d", "incp", "cpu")
    prepared, losses = trainer.loss.prepare(batch), []
    for loss in (trainer.loss, torch.compile(trainer.loss.__call__, backend="eager", fullgraph=True)):
        torch.manual_seed(0)
        losses.append(loss(network, prepared)["loss"])
    torch.testing.assert_close(*losses)


def test_this_machines_best_device_agrees_with_the_cpu(slices):
    assert max(disagreement(slices / "train", slices / "test", "brain_mri_2d", "auto", 5, GLIMPSE)) <= TOLERANCE
