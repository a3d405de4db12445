from itertools import pairwise

import numpy as np
import pytest
import torch

import monai_ood
from monai_ood import InputError
from monai_ood.data.inputs import Inputs
from monai_ood.data.training_set import TrainingSet
from monai_ood.eeg import LocalSignalCorruption, SignalCorruption, SignalWindows
from monai_ood.eeg.blocks import START, STOP
from monai_ood.eeg.scaling import compressed, log_amplitude
from tests.contract import check_contract
from tests.eeg.signals import at_rate, background, with_burst, write_edf
from tests.support import all_bytes, quick_fit, write_rows


def loaded(inputs, alpha=0.05):
    data = TrainingSet(Inputs(inputs), SignalWindows(alpha=alpha), alpha=alpha)
    data.load()
    return data


def test_the_contract_with_incp(segment_detector, segments, tmp_path):
    check_contract(segment_detector, segments / "test", tmp_path, commands=True)


def test_the_contract_with_bigeminal(segments, tmp_path):
    check_contract(quick_fit(segments / "train", "eeg", 30, method="bigeminal"), segments / "test", tmp_path)


def test_a_task_is_measured(segment_detector, segments, tmp_path):
    assert monai_ood.evaluate(segment_detector, segments, tmp_path)["overall"]["auroc"] == 1


@pytest.mark.parametrize("alpha", [0.05, 0.02])
def test_parts_of_one_recording_never_touch(two_minutes, alpha):
    data = loaded(two_minutes, alpha)
    spans = sorted(
        (data.cases[index].place[START], data.cases[index].place[STOP], part)
        for part, indices in enumerate(data.split.folds[0])
        for index in indices
    )
    gaps = [later[0] - earlier[1] for earlier, later in pairwise(spans) if earlier[2] != later[2]]
    assert min(gaps) >= data.preprocessing.block // 2
    assert len(data.cases) >= 1 / alpha - 1


def test_with_many_subjects_each_stays_in_one_part():
    data = loaded([background(60, seed, 1) for seed in range(12)])
    parts = [{data.cases[index].name.partition("#")[0] for index in indices} for indices in data.split.folds[0]]
    assert len(data.cases) > 12 and sum(map(len, parts)) == len(set.union(*parts)) == 12


def test_two_recordings_of_one_name_share_no_subject():
    first, second = ({case.subject for case in loaded(background(120, seed)).cases} for seed in (0, 1))
    assert not first & second


def test_mixed_rates_are_brought_to_the_slowest(tmp_path):
    files = [write_edf(tmp_path / f"{rate}.edf", at_rate(background(60, rate), rate), rate) for rate in (100, 250)]
    data = loaded(files)
    assert data.preprocessing.rate == 100
    assert sum("250.edf" in case.name for case in data.cases) * 2 == len(data.cases)


def test_faulty_training_files_are_named(two_minutes, tmp_path):
    (tmp_path / "empty.edf").touch()
    write_edf(tmp_path / "other.edf", background(5, 1), names=("Fz", "C4", "O1"))
    with pytest.raises(InputError, match=r"(?s)empty\.edf.*other\.edf.*lacks 1 channel of this model: C3"):
        loaded([two_minutes, tmp_path])


def test_too_little_data_is_an_error():
    with pytest.raises(InputError, match="too few normal cases"):
        loaded(background(10, 0))


def test_rate_and_channels_can_be_given(tmp_path):
    np.savetxt(tmp_path / "a.txt", background(120, 0).T, header="C3 C4 O1", comments="")
    fitted = quick_fit(tmp_path / "a.txt", "eeg", 30, {"sampling_rate": 100, "channel_names": ["c4"]})
    (event,) = fitted.score(with_burst(background(30, 1), 10, 8, channel=1)[1]).events
    assert (event.onset_s, event.channel) == (pytest.approx(10, abs=3), "c4")


def test_a_model_holds_no_path_and_recognises_its_recording(eeg_model, two_minutes, tmp_path):
    assert not any(b"mrs_smith" in content for content in all_bytes(eeg_model).values())
    table = write_rows(tmp_path / "test.csv", [{"image": two_minutes, "kind": "normal"}])
    with pytest.raises(InputError, match="was in the training set"):
        monai_ood.evaluate(eeg_model, table, tmp_path / "out")


def test_compression_keeps_the_amplitude():
    windows = torch.randn(3, 1, 256) * torch.tensor([0.01, 1, 300])[:, None, None] + 7
    expected = windows.std(-1, correction=0, keepdim=True).log()
    torch.testing.assert_close(log_amplitude(compressed(windows)), expected, atol=1e-3, rtol=0)


def test_negatives_differ_where_they_say():
    torch.manual_seed(0)
    windows = compressed(torch.randn(20, 1, 256))
    assert ((SignalCorruption()(windows) - windows).abs().amax((1, 2)) > 0.02).all()
    corrupted, region = LocalSignalCorruption()(windows)
    change = (corrupted - windows).abs()
    assert change[region == 1].mean() > 10 * change[region == 0].mean()
