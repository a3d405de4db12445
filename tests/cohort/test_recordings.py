"""Recordings are divided into blocks and streamed, so they take their own way through `audit` and `calibrate`."""

from pathlib import Path

import numpy as np

import monai_ood


def recordings(number, seed, loudness=1):
    random = np.random.default_rng(seed)
    return [loudness * (np.sin(np.arange(1100) / 5) + random.normal(0, 0.3, (1, 1100))) for _ in range(number)]


def test_an_audit_names_whole_recordings_and_draws_them(tmp_path):
    for index, values in enumerate(recordings(1, 0, loudness=20) + recordings(31, 1)):
        np.save(tmp_path / f"{index}.npy", values)
    found = monai_ood.audit(tmp_path, "eeg", tmp_path / "out", steps=20)
    assert len(found.review) == 32 and Path(found.review[0]["image"]).name == "0.npy"
    assert found.review[0]["suspect"] and 28 <= len(found.kept) < 32
    assert "This block starts at" in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_model_is_calibrated_for_another_amplifier():
    old, louder = monai_ood.fit(recordings(32, 0), "eeg", steps=4), recordings(10, 1, loudness=3)
    new = monai_ood.calibrate(old, recordings(24, 2, loudness=3))
    before, after = (sum(result.is_ood for result in detector.score_all(louder)) for detector in (old, new))
    assert before >= 8 and after <= 3
