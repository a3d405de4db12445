import warnings
from functools import partial

import pytest
import torch

from monai_ood import Detector, InputError
from monai_ood.bundles import bundle_names
from monai_ood.support import devices
from tests.pretend_card import CARD, is_there, pretend_card
from tests.released_models.record import DATA, tiny_fit
from tests.support import quick_fit


@pytest.mark.parametrize("bundle", bundle_names())
def test_every_bundle_on_a_pretend_card(bundle, tmp_path):
    train, inputs = DATA[bundle](tmp_path)
    with pretend_card():
        detector = tiny_fit(train, bundle, 3, device=CARD, out=tmp_path / "model")
        assert all(map(is_there, detector.network.parameters()))
        results = detector.score_all(inputs)
        assert all(result.map.any() and detector.restore(result.case) for result in results)
    on_the_cpu = Detector.load(tmp_path / "model", "cpu").score_all(inputs)
    assert [own.score for own in results] == pytest.approx([own.score for own in on_the_cpu], abs=1e-3)


def test_the_pretend_card_refuses_what_a_real_one_would():
    with pretend_card():
        there = torch.ones(2).to(CARD)
        for fault in (lambda: there + torch.ones(2), (2 * there).numpy, lambda: torch.ones(2)[there.long()]):
            with pytest.raises(AssertionError):
                fault()


def test_a_callers_precision_neither_moves_a_score_nor_is_lost(slice_model, slices, request):
    detector, picture = Detector.load(slice_model, "cpu"), slices / "test/lesion/000.png"
    plain = detector.score(picture)
    # The exporter refuses a process in which cuDNN's flag is left to inherit.
    changed = ((torch.backends.cudnn.conv, "tf32"), (torch.backends.mkldnn.matmul, "bf16"), (torch.backends, "tf32"))
    for backend, precision in changed:
        request.addfinalizer(partial(setattr, backend, "fp32_precision", backend.fp32_precision))
        backend.fp32_precision = precision
    with torch.autocast("cpu"):
        reduced = detector.score(picture)
        assert reduced.score == plain.score and (reduced.map == plain.map).all() and torch.is_autocast_enabled("cpu")
    assert (torch.backends.cuda.matmul.fp32_precision, torch.backends.mkldnn.matmul.fp32_precision) == ("tf32", "bf16")


@pytest.fixture
def two_cards(monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    for name, value in (("is_available", True), ("device_count", 2), ("current_device", 0)):
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)


@pytest.mark.parametrize("name", ["auto", "cuda"])
def test_each_process_of_torchrun_has_its_own_card(name, two_cards, monkeypatch):
    asked, zeros = [], torch.zeros
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setattr(torch, "zeros", lambda size, device: asked.append(device) or zeros(size))
    devices.pick_device(name)
    assert set(asked) == {torch.device("cuda", 1)}


def test_a_card_that_cannot_be_used_is_passed_over_with_the_reason(two_cards, monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("no kernel image is available\nfor execution")

    monkeypatch.setattr(torch, "zeros", no_kernel)
    assert devices.describe_device(devices.pick_device()).endswith("cannot be used: no kernel image is available)")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(warnings.warn("the driver is too old", stacklevel=1)))
    assert devices.describe_device(devices.pick_device()) == "Device: cpu (the driver is too old)"


def test_a_full_card_gives_advice(slices, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr("monai_ood.networks.VAE.encode", full)
    with pytest.raises(InputError, match=r"out of memory.*batch_size \(now 16\)"):
        quick_fit(slices / "train")
