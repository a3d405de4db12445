"""What every method must do on every bundle."""

import shutil

import monai.bundle
import numpy as np

from monai_ood import Detector
from monai_ood.scores.reasons import REASONS
from tests.gross import shares_flagged
from tests.support import command, read_rows


def check_contract(detector, inputs, folder, commands=False):
    """`inputs` is a folder of several test files. The `commands` need to be checked only once for each bundle."""
    results = detector.score_all(inputs)
    scores = np.array([result.score for result in results])
    assert all(result.status == "ok" for result in results)
    assert np.isfinite(scores).all() and np.ptp(scores) > 0
    assert all(result.is_ood == (result.p_value <= 0.05) for result in results)
    assert all((result.reason in REASONS) == result.is_ood for result in results)
    tolerance = 1e-3 * detector.calibration.normal().std().item()

    def assert_same(other, expected=scores):
        np.testing.assert_allclose(other, expected, rtol=0, atol=tolerance)

    cases = [result.case for result in results]
    assert [result.score for result in detector.score_all(inputs)] == scores.tolist()
    assert_same([result.score for result in detector.score_all(cases[::-1])], scores[::-1])
    assert_same([detector.score(case).score for case in cases[:3]], scores[:3])

    detector.save(folder / "saved")
    model = shutil.move(folder / "saved", folder / "moved elsewhere")
    loaded = Detector.load(model, "cpu").score_all(inputs)
    assert_same([result.score for result in loaded])
    assert [result.p_value for result in loaded] == [result.p_value for result in results]

    if not commands:
        return
    assert command("score", model, inputs, "--out", folder / "cli").exit_code == 0
    monai.bundle.run(
        config_file=str(model / "configs" / "inference.json"),
        bundle_root=str(model),
        dataset_dir=str(inputs),
        output_dir=str(folder / "bundle"),
    )
    for out in ("cli", "bundle"):
        assert_same([float(row["score"]) for row in read_rows(folder / out / "scores.csv")])


def check_gross_inputs(detector, normal):
    """What every bundle's default must do besides. `normal` holds new normal cases."""
    shares = shares_flagged(detector, normal)
    assert min(shares.values()) >= 0.95, shares
