import tracemalloc

import edfio
import numpy as np
import pytest
import torch
from monai.data import MetaTensor

import monai_ood
from monai_ood import InputError
from monai_ood.data.finding import find_cases
from monai_ood.data.formats import text
from monai_ood.data.reading import read_case
from monai_ood.eeg import aggregation, recording
from tests.contract import check_gross_inputs
from tests.eeg.long_recordings import amid_normal
from tests.eeg.signals import NAMES, at_rate, background, with_burst, write_edf
from tests.support import all_bytes, command, quick_fit, read_rows, write_rows

ABNORMAL = with_burst(background(60, 1), 20, 12, channel=2)


def test_a_burst_in_the_faintest_channel_is_an_event(detector):
    result = detector.score(ABNORMAL)
    (event,) = result.events
    assert result.is_ood and event.channel == "O1" and event.p_value == result.p_value
    assert (event.onset_s, event.duration_s) == (pytest.approx(20, abs=2), pytest.approx(12, abs=4))
    assert result.map.shape == (6000,) and result.map[2100:3100].min() > result.map[:1700].max()
    assert result.mask.sum() == event.samples and result.mask[event.onset_sample]


def test_length_neither_raises_an_alarm_nor_hides_one(detector):
    healthy = background(1800, 2)
    result = detector.score(healthy)
    assert result.parts["p_block"] < 0.05 < result.p_value and not result.events
    events = detector.score(with_burst(with_burst(healthy, 500, 25), 1500, 25)).events
    assert [event.onset_s for event in events] == pytest.approx([500, 1500], abs=5)


@pytest.mark.parametrize("rate", [128, 500])
def test_other_rates_and_channel_orders_give_the_same_answer(detector, rate, tmp_path):
    values = at_rate(np.concatenate([ABNORMAL[::-1], ABNORMAL[:1]]), rate)
    path = write_edf(tmp_path / "a.edf", values, rate, ("EEG O1-REF", "c4..", "C3", "ECG"))
    result, expected = detector.score(path), detector.score(ABNORMAL)
    assert result.map.shape == (60 * rate,)
    assert np.abs(result.timeline.scores - expected.timeline.scores).mean() < 0.2
    assert result.events[0].onset_s == pytest.approx(expected.events[0].onset_s, abs=1.2)


def test_every_way_to_give_a_rate(detector, tmp_path):
    np.save(tmp_path / "fast.npy", fast := at_rate(ABNORMAL, 200))
    table = write_rows(tmp_path / "list.csv", [{"image": "fast.npy", "sampling_rate": 200}])
    assert detector.score(fast).parts["duration_s"] == 120
    assert detector.score(table).parts["duration_s"] == 60
    assert detector.score(MetaTensor(torch.from_numpy(fast), meta={"sampling_rate": 200})).parts["duration_s"] == 60
    monai_ood.score(detector, tmp_path / "fast.npy", tmp_path / "out", sampling_rate=200)
    assert float(read_rows(tmp_path / "out/events.csv")[0]["onset_s"]) == pytest.approx(20, abs=2)
    with pytest.raises(InputError, match="fast.npy: sampling_rate must be a number"):
        detector.score(write_rows(table, [{"image": "fast.npy", "sampling_rate": "quick"}]))


def test_without_a_rate_times_are_in_samples(segment_detector, tmp_path):
    values = with_burst(background(60, 5, 1), 30, 15)
    (event,) = segment_detector.score(values).events
    assert event.onset_s is None and event.onset_sample == pytest.approx(3000, abs=512)
    with pytest.raises(InputError, match="fitted without a sampling rate"):
        segment_detector.score(write_edf(tmp_path / "a.edf", values, names=["C3"]))


def test_a_slower_recording_is_refused(detector, tmp_path):
    with pytest.raises(InputError, match="lacks the highest frequencies"):
        detector.score(write_edf(tmp_path / "a.edf", at_rate(ABNORMAL, 50), 50))


@pytest.mark.parametrize("samples", [60, 211, 230, 333])
def test_short_recordings_are_scored(detector, samples):
    assert detector.score(ABNORMAL[:, :samples]).map.shape == (samples,)
    assert detector.score(ABNORMAL[:, 2100 : 2100 + samples]).is_ood


def test_a_flat_channel_is_an_event(detector):
    values = background(30, 3)
    values[1, 1000:2000] = 0
    assert [event.channel for event in detector.score(values).events] == ["C4"]


def test_faulty_recordings_fail_alone(detector, tmp_path):
    holed = ABNORMAL.copy()
    holed[1, 4321] = np.nan
    faults = {
        "it has 2 channels, and this model takes 3 (C3, C4, O1)": ABNORMAL[:2],
        "lacks 1 channel of this model: O1. It has C3, C4, O2": write_edf(
            tmp_path / "a.edf", ABNORMAL, names=("C3", "C4", "O2")
        ),
        "several are called 'C3'": write_edf(tmp_path / "b.edf", ABNORMAL[[0, 1, 2, 2]], names=(*NAMES, "C3")),
        "too short": ABNORMAL[:, :20],
        "blank": np.zeros((3, 1000)),
        "the first at sample 4,321": holed,
        "not real numbers": ABNORMAL.astype(complex),
    }
    *failed, good = detector.score_all([*faults.values(), ABNORMAL])
    assert [message in result.status for message, result in zip(faults, failed, strict=True)] == [True] * len(faults)
    assert good.is_ood and all(result.score is None for result in failed)


def test_the_command_writes_events_and_timelines_without_names(eeg_model, tmp_path):
    inputs = [write_edf(tmp_path / "mr_jones.edf", ABNORMAL), write_edf(tmp_path / "mr_brown.edf", background(20, 4))]
    out = tmp_path / "out"
    assert command("score", eeg_model, *inputs, "--out", out, "--pseudonymise", "--maps").exit_code == 0
    abnormal, normal = read_rows(out / "scores.csv")
    (event,) = read_rows(out / "events.csv")
    assert (event["path"], abnormal["events"], normal["events"]) == (abnormal["path"], "1", "0")
    peak = max(read_rows(out / abnormal["timeline"]), key=lambda row: float(row["score"]))
    assert 19 < float(peak["time_s"]) < 32
    assert np.load(out / abnormal["map"]).max() == pytest.approx(float(event["peak"]))
    assert not any(b"mr_" in content + bytes(path) for path, content in all_bytes(out).items())


@pytest.mark.parametrize("suffix", ["edf", "txt"])
def test_reading_in_pieces_changes_nothing(detector, suffix, tmp_path, monkeypatch):
    path = tmp_path / f"a.{suffix}"
    if suffix == "edf":
        write_edf(path, ABNORMAL)
    else:
        np.savetxt(path, ABNORMAL[::-1].T, header="O1 C4 C3", comments="")
    whole = detector.score(path)
    monkeypatch.setattr(text, "CHUNK", 20_000)
    path.touch()
    monkeypatch.setattr(aggregation, "VALUES_A_BATCH", 5000)
    np.testing.assert_allclose(detector.score(path).map, whole.map, atol=0.01)


def test_a_span_of_an_edf_with_a_slow_channel_is_that_of_the_whole(tmp_path):
    edfio.Edf([edfio.EdfSignal(ABNORMAL[0], 100), edfio.EdfSignal(ABNORMAL[1, :1800], 30)]).write(tmp_path / "a.edf")
    (case,) = find_cases(tmp_path / "a.edf", signals=True).cases
    for start, stop in ((0, 77), (1234, 2345), (5900, 6000)):
        span = recording.open_recording(case).read(start, stop)
        np.testing.assert_allclose(span, read_case(case, 1).numpy()[:, start:stop], atol=1e-4)


def test_memory_does_not_grow_with_the_recording(detector, tmp_path, monkeypatch):
    values = np.tile(at_rate(background(60, 6), 1000), 20)
    path = write_edf(tmp_path / "long.edf", values, 1000)
    monkeypatch.setattr(aggregation, "VALUES_A_BATCH", 2**14)
    tracemalloc.start()
    try:
        assert detector.score(path).parts["duration_s"] == 1200
        assert tracemalloc.get_traced_memory()[1] < values.size * 4 / 3
    finally:
        tracemalloc.stop()


def test_the_restored_signal_lies_on_the_inputs_samples(detector):
    values = background(20, 7)
    seen, restored = detector.restore(find_cases(values, signals=True).cases[0])
    assert restored.shape == values.shape
    assert min(np.corrcoef(row, original)[0, 1] for row, original in zip(seen, values, strict=True)) > 0.95


def test_the_eight_channel_seizure_is_marked(shared_data):
    data = np.load(shared_data / "sets" / "eeg_8ch_seizure.npz")
    fitted = quick_fit(data["signals"][:, :12000], "eeg", 60, {"sampling_rate": 100})
    result, onset = fitted.score(data["signals"]), int(data["seizure_onset_sample"])
    assert not result.mask[:onset].any() and result.mask[19_500:23_000].all()


def test_gross_inputs_are_flagged(segment_detector, segments):
    check_gross_inputs(segment_detector, segments / "test/normal")


def test_bursts_are_events_within_hours_of_normal_signal(segment_detector):
    normal = [background(10.24, seed, 1)[0] for seed in range(100, 160)]
    bursts = [with_burst(background(10.24, seed, 1), 2, 6)[0] for seed in range(160, 170)]
    found, false_events, result = amid_normal(segment_detector, normal, bursts, 1400)
    assert found >= 0.9 and false_events <= 5 * 4 and result.is_ood in (True, "undecided")
