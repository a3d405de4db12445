"""The two networks of a cross-fitted model learn at the same time."""

import threading

import pytest
import torch
from ignite.engine import Events

from monai_ood.api import build_trainer
from monai_ood.engines import trainer as training
from monai_ood.support.devices import threads
from tests.support import GLIMPSE, SMALL, quick_fit


def weights_after_each_step(slices, cores):
    values, seen = {"dataset_dir": slices / "train", "steps": 6, "device": "cpu"}, []
    trainer = build_trainer("brain_mri_2d", "incp", None, values, SMALL | GLIMPSE)

    @trainer.on(Events.ITERATION_COMPLETED(every=3))
    def look():
        seen.append(torch.cat([own.detach().flatten() for own in trainer.network.parameters()]))

    @trainer.on(Events.COMPLETED)
    def calibrate():
        assert torch.get_num_threads() == cores

    with threads(1):
        trainer.dataset.load()
    with threads(cores):
        trainer.run()
        assert torch.get_num_threads() == cores
    return torch.stack(seen)


def test_two_cores_give_the_very_weights_of_one_whenever_a_handler_looks(slices, monkeypatch):
    alone, learn, learners = weights_after_each_step(slices, 1), training._learn, set()
    monkeypatch.setattr(training, "_learn", lambda *given: learners.add(threading.current_thread()) or learn(*given))
    assert torch.equal(weights_after_each_step(slices, 2), alone) and not torch.equal(*alone)
    assert learners and threading.current_thread() not in learners


def test_an_error_while_learning_ends_the_fit_and_gives_the_cores_back(slices, monkeypatch):
    monkeypatch.setattr(training, "_learn", lambda *_: 1 / 0)
    with threads(2):
        with pytest.raises(ZeroDivisionError):
            quick_fit(slices / "train")
        assert torch.get_num_threads() == 2
