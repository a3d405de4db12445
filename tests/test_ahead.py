import threading

import pytest
import torch
from monai.data import MetaTensor

import monai_ood
from monai_ood import Detector, InputError
from monai_ood.data import ahead, reading


@pytest.fixture
def three_cores(monkeypatch):
    monkeypatch.setattr(ahead, "_WORTH_A_THREAD", 1)
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    assert torch.get_num_threads() == 3
    torch.set_num_threads(before)


def test_work_is_done_at_once_in_order_and_only_a_little_ahead(three_cores):
    started, together = [], threading.Barrier(2, timeout=10)

    def work(number, image):
        started.append(number)
        if number in (1, 2):
            together.wait()
        if number == 5:
            raise InputError("five")
        return number

    for number, outcome in enumerate(ahead.ahead(range(20), lambda _: MetaTensor(torch.ones(4)), work)):
        assert str(outcome.exception()) == "five" if number == 5 else outcome.result() == number
        assert len(started) <= number + 9
    assert number == 19


def test_large_images_are_taken_one_at_a_time(three_cores, monkeypatch):
    monkeypatch.setattr(ahead, "_IN_FLIGHT", 7)
    threads = ahead.ahead(range(5), lambda _: MetaTensor(torch.ones(4)), lambda *_: threading.current_thread())
    assert {outcome.result() for outcome in threads} == {threading.current_thread()}


def test_several_cores_give_the_results_of_one(slice_model, slices, tmp_path, request):
    detector, inputs = Detector.load(slice_model, "cpu"), [slices / "test", tmp_path / "missing.png", slices / "train"]
    inputs[1].write_bytes(b"broken")
    alone = detector.score_all(inputs)
    request.getfixturevalue("three_cores")
    shared = detector.score_all(inputs)
    assert [(own.path, own.status) for own in shared] == [(own.path, own.status) for own in alone]
    assert [own.score for own in shared] == pytest.approx([own.score for own in alone], abs=1e-3)


def test_evaluate_reads_each_case_once(slice_model, slices, tmp_path, monkeypatch):
    names, read = [], reading.read_case
    monkeypatch.setattr(reading, "read_case", lambda case, dims: names.append(case.name) or read(case, dims))
    monai_ood.evaluate(slice_model, slices, tmp_path, report=False)
    assert len(names) == len(set(names)) == 16
