import numpy as np
import pytest
from scipy import stats

from monai_ood.cohort.discoveries import find_discoveries
from monai_ood.cohort.drift import measure_drift


def conformal(scores, normal):
    return (1 + (normal >= scores[:, None]).sum(1)) / (1 + len(normal))


def clustered(random, subjects, cases, alike=0.8):
    """Standard normal scores, correlated within each subject."""
    shared = random.normal(size=subjects).repeat(cases)
    return np.sqrt(alike) * shared + np.sqrt(1 - alike) * random.normal(size=subjects * cases)


def drift(batch, cases, normal, calibration_subjects):
    return measure_drift({"score": batch}, np.arange(len(batch)) // cases, {"score": normal}, calibration_subjects)


def test_false_discoveries_are_controlled_where_alpha_alone_fails():
    random, abnormal, shares = np.random.default_rng(0), np.arange(500) < 40, []
    for _ in range(100):
        p_values = conformal(random.normal(size=500) + 4 * abnormal, random.normal(size=300))
        flags = np.array(find_discoveries(p_values, 0.1, 300).flags), p_values <= 0.05
        shares.append([(flag & ~abnormal).sum() / max(1, flag.sum()) for flag in flags] + [flags[0][abnormal].mean()])
    false_discoveries, false_flags, found = np.mean(shares, 0)
    assert false_discoveries <= 0.11 and false_flags > 0.3 and found > 0.8


def test_a_calibration_set_that_is_too_small_is_said_to_be():
    few, enough = (find_discoveries([1 / 20] * odd + [1] * (100 - odd), 0.1, 19) for odd in (49, 50))
    assert few.calibration_too_small and not any(few.flags) and sum(enough.flags) == few.fewest == 50
    assert "too small" in few.statement() and "999 normal subjects" in few.statement()
    assert "too small" not in enough.statement() + find_discoveries([0.5] * 10, 0.1, 99).statement()


@pytest.mark.parametrize(("batch", "calibration"), [((2000, 1), (19, 1)), ((6, 100), (300, 1)), ((300, 1), (6, 50))])
def test_chance_is_not_called_drift(batch, calibration):
    random, ours, naive = np.random.default_rng(0), [], []
    for _ in range(200):
        scores, normal = clustered(random, *batch), clustered(random, *calibration)
        ours.append(drift(scores, batch[1], normal, calibration[0]).drifted)
        naive.append(abs(conformal(scores, normal).mean() - 0.5) > stats.norm.isf(0.005) / np.sqrt(12 * len(scores)))
    assert np.mean(ours) <= 0.02 and np.mean(naive) > 0.3


def test_a_shifted_batch_has_drifted_and_a_few_abnormal_cases_have_not():
    random = np.random.default_rng(0)
    normal, batch = random.normal(size=2000), random.normal(size=5000)
    assert "has drifted" in drift(batch[:30] + 1.5, 1, normal[:30], 30).statement()
    assert "may be missed" in drift(batch[:30] - 1.5, 1, normal[:30], 30).statement()
    assert "No clear drift" in drift(batch + 9 * (np.arange(5000) < 500), 1, normal, 2000).statement()
    assert "cannot be judged" in drift(batch[:100] + 9, 100, normal, 2000).statement()
