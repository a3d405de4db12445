"""What a recording's file does to fitting and scoring."""

import numpy as np
import pytest

from monai_ood import InputError
from monai_ood.eeg.channels import channel_rows
from tests.data.recordings import overwrite, write_edf, write_hypnogram, write_with_gap
from tests.eeg.signals import NAMES, background, with_burst
from tests.support import quick_fit

NORMAL = background(30, 11)


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """Two recordings with a trigger channel, beside their hypnograms."""
    folder = tmp_path_factory.mktemp("nights")
    for night in (1, 2):
        write_edf(folder / f"{night}-PSG.edf", [*background(60, night), np.zeros(6000)], (*NAMES, "Status"))
        write_hypnogram(folder / f"{night}-Hypnogram.edf")
    return folder


@pytest.fixture(scope="module")
def fitted(nights):
    return quick_fit(nights, "eeg", 30)


def test_a_trigger_and_another_unit_change_nothing(fitted, tmp_path):
    trigger = np.zeros(3000)
    trigger[1000:1500] = 255
    marked = write_edf(tmp_path / "a.edf", [*NORMAL, trigger], (*NAMES, "Status"))
    in_millivolts = write_edf(tmp_path / "b.edf", NORMAL / 1000, unit="mV")
    scores = [result.score for result in fitted.score_all([marked, in_millivolts])]
    assert scores == pytest.approx([fitted.score(NORMAL).score] * 2, abs=0.02)


def test_a_model_of_data_without_a_unit_takes_microvolts(detector, tmp_path):
    in_millivolts = write_edf(tmp_path / "a.edf", NORMAL / 1000, unit="mV")
    assert detector.score(in_millivolts).score == pytest.approx(detector.score(NORMAL).score, abs=0.02)


@pytest.mark.parametrize("factor", [1e-6, 1e-3, 1e3])
def test_values_in_an_unstated_unit_are_not_called_abnormal(fitted, factor):
    with pytest.raises(InputError, match="its unit is ambiguous"):
        fitted.score(factor * NORMAL)


def test_events_after_a_break_keep_their_time(fitted, tmp_path):
    path = write_with_gap(tmp_path / "a.edf", with_burst(NORMAL, 20, 8))
    assert fitted.score_all(path)[1].events[0].onset_s == pytest.approx(80, abs=2)


def test_an_impossible_rate_fails_alone(fitted, tmp_path):
    slow = overwrite(write_edf(tmp_path / "a.edf"), 244, b"1000000 ")
    failed, scored = fitted.score_all([slow, NORMAL])
    assert "0.0001 Hz" in failed.status and scored.status == "ok"


def test_a_fault_of_a_long_recording_is_said_once(nights, tmp_path):
    other_montage = write_edf(tmp_path / "a.edf", background(60, 3), ("C3", "C4", "Pz"))
    with pytest.raises(InputError, match="^1 case cannot be used.*\n.*a.edf: it lacks 1 channel[^\n]*$"):
        quick_fit([nights, other_montage], "eeg")


@pytest.mark.parametrize(
    ("wanted", "names", "rows"),
    [
        ("FP1-F7 T8-P8 P8-O2 T8-P8", "FP1-F7 T8-P8 P8-O2 T8-P8 ECG", [0, 1, 2, 3]),
        ("FP1-F7 T8-P8 P8-O2 T8-P8", "FP1-F7 - T8-P8 P8-O2 T8-P8", [0, 2, 3, 4]),
        ("T7 T8 P7 F8-T8", "F8-T4 T5 T4 T3-REF", [3, 2, 1, 0]),
        ("T3", "T7 T3", [1]),
    ],
)
def test_repeated_and_old_names_are_matched(wanted, names, rows):
    assert channel_rows(wanted.split(), len(rows), names.split(), len(names.split())) == rows


def test_a_model_without_names_leaves_out_a_trigger():
    assert channel_rows(None, 2, ["Status", "C3", "C4"], 3) == [1, 2]
