"""Recordings on the page."""

import re

import edfio
import numpy as np
import pytest

import monai_ood
from monai_ood.data.formats.common import Decoded
from monai_ood.data.formats.signals import signal_of
from monai_ood.report.traces import Moment, draw_traces
from tests.eeg.signals import RATE, background, with_burst
from tests.report.reader import places_of
from tests.support import quick_fit, read_rows

CHANNELS, ONSET_LINE, STRONGEST = 21, (255, 106, 85), (255, 196, 107)


def write_recording(path, seconds, seed, onset=None):
    values = np.concatenate([background(seconds, 100 * seed + channel, 1) for channel in range(CHANNELS)])
    if onset:
        values[18:19] = with_burst(values[18:19], onset, 20, size=10)
    millivolts = [
        edfio.EdfSignal(row / 1000, RATE, label=f"E{n}", physical_dimension="mV") for n, row in enumerate(values, 1)
    ]
    edfio.Edf(millivolts).write(path)
    return path


def test_a_late_seizure_in_one_of_many_channels_is_shown_at_its_onset(reader, tmp_path):
    detector = quick_fit(write_recording(tmp_path / "normal.edf", 120, 0), "eeg", 30)
    inputs = [
        write_recording(tmp_path / "night.edf", 400, 1, onset=370),
        write_recording(tmp_path / "quiet.edf", 10, 2),
    ]
    monai_ood.score(detector, inputs, tmp_path / "out")
    reader.visit(tmp_path / "out/report.html")
    events = [row for row in read_rows(tmp_path / "out/events.csv") if "night" in row["path"]]
    assert len(reader.texts(".findings li")) == len(events)
    assert re.search(r"2\d\.\d s from 0:06:(0[789]|1[01]), strongest in E19", reader.text(".findings"))

    trace, course = reader.pictures()
    lane = int(re.fullmatch(r"0:06:0\d to 0:06:2\d · (\d+) µV from one .*", reader.text("#review .own figcaption"))[1])
    assert places_of(trace, ONSET_LINE, 15)[:, 1].mean() == pytest.approx(0.29, abs=0.03)
    assert places_of(course, ONSET_LINE, 15)[:, 1].max() > 0.8
    late = places_of(trace, STRONGEST, 30)
    heights = late[late[:, 1] > 0.5, 0] * len(trace)
    a_lane = (len(trace) - 40) / CHANNELS
    assert heights.mean() == pytest.approx(14 + 18.5 * a_lane, abs=4)
    assert 400 < np.ptp(heights) / a_lane * lane < 650  # a square wave of ±200 µV on the background
    reader.press("c")
    assert reader.text("#review .typical figcaption").endswith(f"{lane} µV from one channel to the next, positive up")


def test_with_little_room_the_strongest_events_keep_their_traces_and_no_spike_is_lost():
    values = np.random.default_rng(0).normal(size=(4, 400_000))
    values[2, 300_001] = 50
    moments = [Moment(onset, 100, str(onset)) for onset in (300_000, 20_000, 100_000)]
    drawn = draw_traces(signal_of(Decoded(values, sampling_rate=2000)), moments, None, 20_000)
    assert [(own["text"], own["at"]) for own in drawn.findings] == [("20000", None), ("100000", None), ("300000", 0)]
    (stretch,) = drawn.pixels["stretches"]
    assert stretch["step"] > 1 and stretch["peaks"][2] == pytest.approx(50, abs=0.1)
    assert "strongest events only: 1" in drawn.notes[0]
