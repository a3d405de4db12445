"""Generated recordings."""

import edfio
import numpy as np
from scipy.signal import resample

RATE, NAMES = 100, ("C3", "C4", "O1")
_AMPLITUDES = np.array([[20], [30], [5]])


def background(seconds, seed, channels=3):
    """Pink noise with a 10 Hz rhythm. It is periodic, so that `at_rate` is exact."""
    frequency = np.fft.rfftfreq(round(seconds * RATE), 1 / RATE)
    gain = (1 / np.sqrt(1 + frequency) + np.exp(-((frequency - 10) ** 2))) / (1 + (frequency / 35) ** 16)
    noise = np.random.default_rng(seed).normal(size=(channels, round(seconds * RATE)))
    return 3 * _AMPLITUDES[:channels] * np.fft.irfft(np.fft.rfft(noise) * gain, noise.shape[1])


def with_burst(values, onset, duration, channel=0, size=5):
    """A 4 Hz square wave of `size` times the channel's amplitude."""
    values, times = values.copy(), np.arange(round(duration * RATE))
    values[channel, round(onset * RATE) + times] += (
        size * _AMPLITUDES[channel] * np.sign(np.sin(times * 8 * np.pi / RATE))
    )
    return values


def at_rate(values, rate):
    return resample(values, values.shape[1] * rate // RATE, axis=1)


def write_edf(path, values, rate=RATE, names=NAMES):
    edfio.Edf([edfio.EdfSignal(row, rate, label=name) for row, name in zip(values, names, strict=True)]).write(path)
    return path
