import numpy as np
import pytest

from monai_ood.data.finding import describe, find_cases
from tests.data.helpers import failure, names, read_one
from tests.data.writers import truncate, write_edf, write_picture


@pytest.mark.parametrize(
    ("text", "channel_names"),
    [
        ("1 -2.5\n3 4e1\n", None),
        ("\ufeff1,-2.5\r\n\r\n3,40\r\n", None),
        ("# exported\nFp1 A1\tCz\n1\t-2.5\n3\t40\n", ["Fp1 A1", "Cz"]),
    ],
)
def test_text_has_one_sample_a_line(tmp_path, text, channel_names):
    (tmp_path / "a.TXT").write_bytes(text.encode())
    signal = read_one(tmp_path, 1)
    assert signal.tolist() == [[1, 3], [-2.5, 40]]
    assert (signal.meta["sampling_rate"], signal.meta["channel_names"]) == (None, channel_names)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "empty"), ("1\n2\noops\n", "'oops'"), ("1 2\n3\n", "number of columns"), ("1\nnan\n", "NaN")],
)
def test_bad_text_says_why(tmp_path, text, cause):
    (tmp_path / "a.txt").write_text(text)
    assert cause in failure(tmp_path, 1).removeprefix(str(tmp_path))


def test_notes_and_pictures_are_strays_among_signals(tmp_path):
    (tmp_path / "README.txt").write_text("2001\n")
    (tmp_path / "about.txt").write_text("Recorded at 173.61 Hz\n")
    (tmp_path / "a.txt").write_text("1\n2\n")
    write_picture(tmp_path / "montage.png")
    listing = find_cases(tmp_path, signals=True)
    assert (names(listing, tmp_path), listing.passed_over) == (["a.txt"], 3)


def test_edf_channels_are_brought_to_the_highest_rate(tmp_path):
    seconds = np.arange(200) / 100
    path = write_edf(tmp_path / "a.edf", {"Cz": np.sin(seconds), "Resp": seconds[::4]}, rates=(100, 25))
    signal = read_one(path, 1)
    np.testing.assert_allclose(signal.numpy()[:, :196], np.stack([np.sin(seconds), seconds])[:, :196], atol=1e-3)
    assert (signal.meta["sampling_rate"], signal.meta["channel_names"]) == (100, ["Cz", "Resp"])
    assert describe(find_cases(path, signals=True).cases[0]) == {"shape": "2x200", "sampling_rate": "100"}


@pytest.mark.parametrize("keep", [0.9, 300, 100])
def test_a_cut_edf_is_not_read_as_a_shorter_recording(tmp_path, keep):
    path = write_edf(tmp_path / "a.edf", {"Cz": np.sin(np.arange(2000))}, rates=(100,))
    assert "a.edf: truncated" in failure(truncate(path, keep), 1)
