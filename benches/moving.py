"""Makes recordings in which each person's room, line and level change every minute or two.

    python benches/moving.py FOLDER RECORDING... [--take N]

Each recording needs its labels beside it, as NAME.rttm, and should be dry. The labels cut it into
a track for each person; where two speak at once, each track gets half of both. Needs ffmpeg.
"""

import argparse
import zlib
from pathlib import Path

import numpy as np
from common import read_rttm
from held_out import RATE, RAW, Audio, Random, ffmpeg, in_room, read, rms

# The seconds in which a room's sound falls by 60 dB. Zero is a headset.
ROOMS = (0.0, 0.0, 0.3, 0.5, 0.8)
# What a line passes, in Hz: all, a laptop's microphone, a wideband call, a telephone.
LINES = ((20, 8000), (20, 8000), (200, 7000), (100, 5000), (300, 3400))
LEVEL_DB = 6
# A microphone's response strays by up to this much, at each octave.
COLOUR_DB = 6
FADE = RATE // 50


def elsewhere(audio: Audio, random: Random) -> Audio:
    """The audio in a random room, through a random microphone and line, at a random level."""
    level = rms(audio) * 10 ** (random.uniform(-LEVEL_DB, LEVEL_DB) / 20)
    if room := random.choice(ROOMS):
        audio = in_room(audio, room, random)
    size = 1 << len(audio).bit_length()
    hertz = np.fft.rfftfreq(size, 1 / RATE) + 1
    low, high = LINES[random.integers(len(LINES))]
    colour = np.interp(np.log2(hertz), range(6, 14), random.uniform(-COLOUR_DB, COLOUR_DB, 8))
    gain = 10 ** (colour / 20) / np.sqrt((1 + (low / hertz) ** 8) * (1 + (hertz / high) ** 24))
    audio = np.fft.irfft(np.fft.rfft(audio, size) * gain)[: len(audio)]
    return audio * level / rms(audio)


def move(audio: Audio, turns: list[tuple[float, float, str]], random: Random) -> Audio:
    """Gives each person other surroundings, and others again every minute or two."""
    masks = {speaker: np.zeros(len(audio)) for _, _, speaker in turns}
    for start, end, speaker in turns:
        masks[speaker][round(start * RATE) : round(end * RATE)] = 1
    for mask in masks.values():
        summed = np.cumsum(np.pad(mask, FADE // 2))
        mask[:] = (summed[FADE:] - summed[:-FADE]) / FADE
    speaking = np.sum(list(masks.values()), axis=0)
    mix = np.pad(audio * (1 - np.minimum(speaking, 1)), (0, RATE))
    for mask in masks.values():
        track, at = audio * mask / np.maximum(speaking, 1), 0
        while at < len(audio):
            stay = track[at : at + int(random.uniform(60, 120) * RATE)]
            if stay.any():
                mix[at : at + len(stay) + RATE] += elsewhere(np.pad(stay, (0, RATE)), random)
            at += len(stay)
    return np.asarray(mix[: len(audio)] / max(1, np.abs(mix).max()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the recordings and their labels go")
    parser.add_argument("recordings", nargs="+", type=Path, metavar="RECORDING")
    parser.add_argument("--take", type=int, default=0, help="each gives other surroundings")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for path in args.recordings:
        labels, out = path.with_suffix(".rttm"), args.folder / f"{path.stem}.{args.take}.flac"
        random = np.random.default_rng(zlib.crc32(path.stem.encode()) + args.take)
        moved = move(read(path), read_rttm(labels), random)
        ffmpeg(*RAW, "-i", "-", "-sample_fmt", "s16", str(out), given=moved.tobytes())
        out.with_suffix(".rttm").write_bytes(labels.read_bytes())


if __name__ == "__main__":
    main()
