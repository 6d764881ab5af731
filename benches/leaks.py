"""Simulated leaks between the two channels of a 16 kHz recording."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.signal import butter, fftconvolve, sosfilt

Samples = NDArray[np.float64]
RATE = 16_000


@dataclass(frozen=True)
class Leak:
    """The way from one channel into the other."""

    milliseconds: float
    decibels: float
    # Seconds in which the room falls by 60 dB. Its reverberation is as strong as the direct sound.
    room: float = 0.0
    # Through a small loudspeaker, which has no bass and is driven into distortion.
    laptop: bool = False
    # How far the two clocks differ, in parts per million.
    drift: float = 0.0

    def of(self, source: Samples, seed: int) -> Samples:
        """What arrives. Its power is `decibels` from the source's."""
        sound = source
        if self.laptop:
            limit = 0.5 * np.abs(source).max()
            sound = sosfilt(butter(2, 400, "high", fs=RATE, output="sos"), np.tanh(sound / limit))
        if self.room:
            times = np.arange(int(self.room * RATE)) / RATE
            response = np.random.default_rng(seed).standard_normal(len(times))
            response *= 10 ** (-3 * times / self.room) * (times > 0.003)
            response /= np.linalg.norm(response)
            response[0] = 1
            sound = fftconvolve(sound, response)[: len(source)]
        at = np.arange(len(source))
        late = at * (1 - self.drift / 1e6) - self.milliseconds * RATE / 1_000
        sound = np.interp(late, at, sound, left=0, right=0)
        gain = 10 ** (self.decibels / 20) * np.linalg.norm(source) / np.linalg.norm(sound)
        return np.asarray(gain * sound)
