"""Hours of EEG, joined from the segments of a task."""

import numpy as np


def joined(segments):
    """Each without its mean."""
    return np.concatenate([segment - segment.mean() for segment in segments])


def amid_normal(detector, normal, seizures, count, seed=0):
    """In a recording of `count` segments: the share of the seizures that have an event, and the other events."""
    random, length = np.random.default_rng(seed), len(normal[0])
    segments = [normal[index] for index in random.integers(len(normal), size=count)]
    places = np.linspace(0, count, len(seizures) + 2).astype(int)[1:-1]
    for place, seizure in zip(places, seizures, strict=True):
        segments[place] = seizure
    result = detector.score(joined(segments))
    found = [result.mask[place * length : (place + 1) * length].any() for place in places]
    spans = [
        (event.onset_sample // length, (event.onset_sample + event.samples - 1) // length) for event in result.events
    ]
    return np.mean(found), sum(not ((first <= places) & (places <= last)).any() for first, last in spans), result
