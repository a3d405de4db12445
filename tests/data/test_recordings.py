"""The formats of EEG systems."""

from functools import partial

import numpy as np
import pytest

from monai_ood.data.finding import describe, find_cases
from monai_ood.data.reading import read_case
from tests.data import recordings
from tests.data.helpers import failure, names, read_all, read_one
from tests.data.recordings import MICROVOLTS, overwrite, write_edf
from tests.data.writers import truncate

WRITERS = {
    "a.edf": write_edf,
    "a.bdf": write_edf,
    "millivolts.edf": partial(write_edf, values=MICROVOLTS / 1000, unit="mV"),
    "capitals.edf": partial(write_edf, unit="UV"),
    "a.vhdr": recordings.write_brainvision,
    "a.set": recordings.write_eeglab,
    "apart.set": partial(recordings.write_eeglab, apart=True),
    "a.fif": recordings.write_fif,
}


def assert_is_the_recording(signal, samples=slice(None)):
    np.testing.assert_allclose(signal.numpy(), MICROVOLTS[:, samples], atol=0.02)
    assert (signal.meta["sampling_rate"], signal.meta["channel_names"]) == (100, ["C3", "C4", "O1"])


@pytest.mark.parametrize("name", WRITERS)
def test_one_recording_is_the_same_in_every_format(tmp_path, name):
    WRITERS[name](tmp_path / name)
    for inputs in (tmp_path, sorted(tmp_path.iterdir())):
        assert_is_the_recording(read_one(inputs, 1))


@pytest.mark.parametrize("name", ["a.bdf", "a.set", "apart.set", "a.fif"])
def test_a_recording_that_was_cut_fails(tmp_path, name):
    WRITERS[name](tmp_path / name)
    truncate(max(tmp_path.iterdir(), key=lambda path: path.stat().st_size))
    assert "truncated" in failure(tmp_path, 1).partition(": ")[2]


def test_a_header_without_its_samples_and_samples_without_their_header(tmp_path):
    recordings.write_brainvision(tmp_path / "a.vhdr")
    (tmp_path / "a.eeg").rename(tmp_path / "b.eeg")
    header, samples = find_cases(tmp_path, signals=True).cases
    assert "a.eeg is missing" in header.error and "no BrainVision header" in samples.error


def test_decimal_commas_in_an_edf_header(tmp_path):
    content = write_edf(tmp_path / "a.edf").read_bytes()
    assert b"." in content[256:1024]
    assert_is_the_recording(read_one(overwrite(tmp_path / "a.edf", 256, content[256:1024].replace(b".", b",")), 1))


@pytest.mark.parametrize(
    ("at", "content", "cause"),
    [(256 + 104 * 3, b"low     ", "range of its channel C3"), (244, b"1000000 ", "0.0001 Hz"), (244, b"0", "last 0 s")],
)
def test_an_edf_header_that_cannot_be_right(tmp_path, at, content, cause):
    assert cause in failure(overwrite(write_edf(tmp_path / "a.edf"), at, content), 1)


def test_an_edf_that_was_not_closed_is_read(tmp_path, capsys):
    assert_is_the_recording(read_one(overwrite(write_edf(tmp_path / "a.edf"), 236, b"-1"), 1))
    assert_is_the_recording(read_one(overwrite(write_edf(tmp_path / "b.edf"), 236, b"31"), 1))
    assert capsys.readouterr().out.count("b.edf: its last record is missing") == 1


@pytest.mark.parametrize(("name", "start"), [("a.edf", "75"), ("a.bdf", "75"), ("a.vhdr", "15")])
def test_a_break_parts_a_recording(tmp_path, name, start):
    write = partial(recordings.write_brainvision, markers="Mk2=New Segment,,1501,1,0\n")
    (write if name == "a.vhdr" else recordings.write_with_gap)(tmp_path / name)
    listing = find_cases(tmp_path, signals=True)
    first, second = listing.cases
    assert names(listing, tmp_path) == [f"{name}#part=1", f"{name}#part=2"] and first.subject == second.subject
    assert first.subject and describe(second)["start_s"] == start
    assert_is_the_recording(read_case(first, 1), slice(1500))
    assert_is_the_recording(read_case(second, 1), slice(1500, None))


def test_hypnograms_and_the_tables_of_a_study_are_no_recordings(tmp_path):
    write_edf(tmp_path / "sub-01_eeg.edf")
    recordings.write_hypnogram(tmp_path / "sub-01-Hypnogram.edf")
    rows = "1.5\t2\t3\n" * 70
    (tmp_path / "sub-01_electrodes.tsv").write_text(f"x\ty\tz\n{rows}")
    (tmp_path / "seizures.tsv").write_text(f"onset\tduration\tkind\n{rows}")
    assert len(read_all(tmp_path, 1)) == len(read_all(sorted(tmp_path.glob("*.edf")), 1)) == 1
    notes = "\n".join(find_cases(tmp_path, signals=True).notes)
    assert "Hypnogram.edf: it holds annotations" in notes and "seizures.tsv" in notes
