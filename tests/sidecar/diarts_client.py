"""Runs diart's own client, with its arguments, where its networks' libraries are not installed.

diart imports PyTorch and pyannote whatever it is to do, but its client uses them only to read the
file. So those imports get stand-ins, and the file is read here. It is sent by diart's own code.
"""

import sys
import wave
from unittest.mock import MagicMock

import numpy as np

UNUSED = """diart.blocks diart.progress einops matplotlib matplotlib.pyplot pyannote pyannote.core
    sounddevice torch torchaudio torchaudio.functional torchaudio.io websocket_server"""
sys.modules.update({name: MagicMock() for name in UNUSED.split()})

from diart import sources  # noqa: E402
from diart.console import client  # noqa: E402


class WaveSource(sources.AudioSource):
    """As diart's own, it gives blocks of floats in the shape (channel, sample)."""

    def __init__(self, path, sample_rate, block_duration):
        super().__init__(path, sample_rate)
        self.block = round(block_duration * sample_rate)

    def read(self):
        with wave.open(self.uri) as file:
            while block := file.readframes(self.block):
                self.stream.on_next(np.frombuffer(block, "<i2")[None] / np.float32(32768))
        self.close()

    def close(self):
        self.stream.on_completed()


sources.FileAudioSource = WaveSource
client.run()
