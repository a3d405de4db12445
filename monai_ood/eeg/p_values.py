"""P-values that allow for the number of blocks in a recording."""

import numpy as np

from monai_ood.scores.conformal import Normals

_MOST_IN_TAIL = 30
_REPEATS = 3


def block_p_values(scores: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Conformal p-values, continued below 1 / (n + 1) for scores that pass all n calibration blocks."""
    reached = len(normal) - np.searchsorted(np.sort(normal), scores)
    return np.minimum((1 + reached) / (1 + len(normal)), _beyond_calibration(scores, normal, 1))


def new_subject_p_values(scores: np.ndarray, normals: Normals) -> np.ndarray:
    """For each block, how often so long a recording of a new, normal subject holds such evidence anywhere.

    One subject's blocks are alike, so the tail is judged from each subject's highest, which stands for a recording as
    long as that subject's. Bonferroni's bound carries it to any length. Blocks overlap by half.
    """
    by_subject = block_p_values(scores, normals.maxima()) * max(1, len(scores) / (2 * np.median(normals.sizes) - 1))
    return np.minimum(1, np.minimum(by_subject, len(scores) * normals.p_values(scores)))


def recording_p_values(scores: np.ndarray, normal: np.ndarray, apart: int) -> np.ndarray:
    """The same for a person whose own recording gave the calibration.

    A block counts alone, and as one of three that lie `apart` and all pass every calibration block: a small
    calibration says little about one high score, but more about a lasting one. Bonferroni's bound over all these
    tests holds however they are related.
    """
    p_values = block_p_values(scores, normal)
    triples = np.arange(len(scores) - (_REPEATS - 1) * apart)[:, None] + apart * np.arange(_REPEATS)
    lasting = _beyond_calibration(scores[triples].min(1), normal, _REPEATS)
    # Credited to the strongest only, or a chance bump near an event would become one itself.
    np.minimum.at(p_values, triples[np.arange(len(triples)), scores[triples].argmax(1)], lasting)
    return np.minimum(1, (len(scores) + len(triples)) * p_values)


def _beyond_calibration(scores: np.ndarray, normal: np.ndarray, blocks: int) -> np.ndarray:
    """How often so many independent normal blocks all reach a score; 1 for scores that the calibration reaches.

    If the k largest of n calibration scores exceed the next one, u, by exponential amounts with the sum S, then j new
    blocks all pass u + x with the probability (1 + j x / S)^−k · ∏ (k + i) / (n + i) over i = 1…j. That holds for any
    scale of the exponential, so it allows for the error in estimating it.
    """
    ordered = np.sort(normal)[::-1].astype(np.float64)
    tail, steps = min(_MOST_IN_TAIL, len(ordered) // 2), np.arange(1, blocks + 1)
    excess = (ordered[:tail] - ordered[tail]).sum()
    if excess <= 0:
        return np.ones(len(scores))
    decay = (1 + blocks * (scores - ordered[tail]).clip(0) / excess) ** -tail
    probability = decay * np.prod((tail + steps) / (len(ordered) + steps))
    return np.where(scores > ordered[0], probability.clip(np.finfo(np.float32).tiny), 1)
