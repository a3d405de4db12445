import numpy as np
import pytest

from monai_ood.eeg.p_values import block_p_values, recording_p_values
from monai_ood.eeg.scan import over_channels, strongest_runs


def test_within_the_calibration_p_values_are_conformal():
    assert block_p_values(np.array([-1, 9.5, 18]), np.arange(19.0)).tolist() == [1, 0.5, 0.1]


def test_the_continued_tail_is_exact_for_an_exponential():
    draw = np.random.default_rng(0).exponential
    shares = [(block_p_values(draw(3, 2000), draw(3, 20)) <= 0.002).mean() for _ in range(2000)]
    assert np.mean(shares) == pytest.approx(0.002, rel=0.25)


@pytest.mark.parametrize("blocks", [1, 30, 3000])
@pytest.mark.parametrize("law", ["exponential", "normal", "gumbel"])
def test_false_alarms_do_not_grow_with_length(law, blocks):
    draw = getattr(np.random.default_rng(1), law)
    alarms = [recording_p_values(draw(size=blocks), draw(size=20), 8).min() <= 0.05 for _ in range(500)]
    assert np.mean(alarms) < 0.075


def test_a_lasting_state_counts_only_beyond_the_calibration():
    normal = np.random.default_rng(2).exponential(size=20)
    assert recording_p_values(np.full(500, normal.max()), normal, 8).min() == 1
    scores = np.zeros(500)
    scores[100] = 12
    brief = recording_p_values(scores, normal, 8).min()
    scores[100:120] = 12
    assert recording_p_values(scores, normal, 8).min() < 0.05 < brief


def test_equal_calibration_scores_give_no_certainty():
    assert block_p_values(np.array([5.0]), np.ones(19)) == 0.05


@pytest.mark.parametrize("first", range(0, 37, 3))
def test_a_short_run_is_found_wherever_it_lies(first):
    excess = np.full(40, -1.0)
    excess[first : first + 4] = 3
    runs = strongest_runs(excess, 9)
    best = runs.scores.argmax()
    assert (runs.scores[best], runs.firsts[best], runs.stops[best]) == (6, first, first + 4)


def test_one_channel_suffices_and_many_add_up():
    assert over_channels(np.array([[0, 0, 5, 0], [3, 3, 3, 3]])).tolist() == [5, 6]
