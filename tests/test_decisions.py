import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from monai_ood import Detector, InputError
from monai_ood.data.phantoms import phantom
from monai_ood.data.splitting import independent_units, split_cases
from monai_ood.scores import Calibration
from monai_ood.scores.surprise import fit_surprise, surprise
from monai_ood.support.alpha import UNDECIDED
from tests.support import quick_fit, write_rows


def test_false_alarms_average_alpha_over_repeated_splits():
    random = np.random.default_rng(0)
    heads = [phantom(random, 16)[0] for _ in range(800)]
    rates = []
    for seed in range(20):
        order = np.random.default_rng(seed).permutation(len(heads))
        detector = quick_fit([heads[index] for index in order[:495]], steps=2, seed=seed)
        assert detector.about["cases"]["calibration"] == 99
        rates.append(np.mean([result.is_ood for result in detector.score([heads[index] for index in order[495:]])]))
    # One split's rate has a deviation of 0.025, so this is 2.7 standard errors.
    assert np.mean(rates) == pytest.approx(0.05, abs=0.015)


def test_p_values_count_ties_against_flagging():
    calibration = Calibration(0.25)
    calibration.fit({"score": torch.tensor([1.0, 2.0, 2.0, 3.0])}, [None] * 4)
    assert [calibration.p_values({"score": s})["p_value"] for s in (0, 2, 2.5, 3, 9)] == [1, 0.8, 0.4, 0.4, 0.2]


def test_the_smaller_scanner_does_not_collect_the_false_alarms():
    random, rates = np.random.default_rng(0), []
    groups = ["large"] * 400 + ["small"] * 39 + ["tiny"] * 3
    for _ in range(100):
        calibration = Calibration()
        calibration.fit({"score": torch.tensor(random.normal([3 * (g == "small") for g in groups]))}, groups)
        new = random.normal(3, size=40)
        rates.append(
            [[calibration.p_values({"score": s}, g)["p_value"] <= 0.05 for s in new] for g in ("small", "tiny")]
        )
    own, pooled = np.mean(rates, (0, 2))
    assert calibration.groups == ["large", "small"]
    assert own == pytest.approx(0.05, abs=0.015) and pooled > 0.4


def test_groups_reach_the_calibration_from_a_csv(slices, tmp_path, capsys):
    paths = sorted((slices / "train").iterdir())
    rows = [{"image": path, "group": "A" if index < 45 else "B"} for index, path in enumerate(paths)]
    quick_fit(write_rows(tmp_path / "train.csv", rows), out=tmp_path / "model")
    assert "Group A: calibrated on its own 45 subjects\nGroup B: too small" in capsys.readouterr().out
    detector = Detector.load(tmp_path / "model")
    in_a, in_b = (detector.score(slices / "test/normal/000.png", group=group).p_value for group in "AB")
    assert (in_a * 46) == pytest.approx(round(in_a * 46)) and (in_b * 61) == pytest.approx(round(in_b * 61))


def test_too_few_cases_is_an_error_that_says_how_many(slices):
    paths = sorted((slices / "train").iterdir())
    with pytest.raises(InputError, match=r"18 cases.*takes 19 subjects"):
        quick_fit(paths[:18])
    result = quick_fit(paths[:19]).score(paths[40], alpha=0.01)
    assert result.is_ood is UNDECIDED and "takes 99 normal subjects" in result.explanation


@given(
    st.lists(st.tuples(st.integers(0, 400), st.none() | st.integers(0, 150)), min_size=120, max_size=200), st.booleans()
)
def test_no_subject_or_duplicate_is_in_two_parts(cases, cross_fit):
    # Distinct extra cases keep the draw large enough to split.
    cases += [(1000 + index, None) for index in range(60)]
    digests, subjects = [str(digest) for digest, _ in cases], [subject and str(subject) for _, subject in cases]
    subjects = [subject or None for subject in subjects]
    folds, calibration = split_cases(independent_units(digests, subjects), [None] * len(cases), 0.1, 0, cross_fit)
    split = [*folds[0], calibration]
    assert sorted(index for part in split for index in part) == list(range(len(cases)))
    for names in (digests, subjects):
        parts = [{names[index] for index in part} - {None} for part in split]
        assert sum(map(len, parts)) == len(set().union(*parts))


def test_the_order_of_the_inputs_does_not_change_the_model(slices):
    paths = sorted((slices / "train").iterdir())
    first, second = (quick_fit(order).score(slices / "test/lesion/000.png").score for order in (paths, paths[::-1]))
    assert first == second


def test_fit_says_how_it_split(slices, tmp_path, capsys):
    rows = [{"image": path, "subject": index // 3} for index, path in enumerate(sorted((slices / "train").iterdir()))]
    quick_fit(write_rows(tmp_path / "train.csv", rows))
    said = capsys.readouterr().out
    assert "Subjects: the CSV's subject column" in said
    assert "Calibration: 60 pictures of 20 subjects" in said and "Smallest p-value: 0.0476" in said


def test_surprise_is_minus_log_of_the_tail():
    normal = torch.empty(20_000).exponential_(generator=torch.Generator().manual_seed(0))
    values = torch.tensor([-1.0, 0.5, 2.0, 4.5])
    torch.testing.assert_close(surprise(7 * values, fit_surprise(7 * normal)), values, rtol=0.05, atol=0.05)


def test_the_map_threshold_is_not_set_by_one_odd_normal_case():
    calibration = Calibration(0.05)
    calibration.fit({"score": torch.zeros(21)}, [None] * 21, peaks=torch.tensor([*range(20), 1e6]))
    assert calibration.map_threshold() == 18
