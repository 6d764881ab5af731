"""Labels two-channel calls with `multichannel`, as they are and with simulated leaks.

Each recording is 16 kHz stereo with one person a channel, and has its RTTM beside it.
Needs numpy, scipy and soundfile. docs/channels.md says what the columns mean.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from common import read_rttm
from leaks import RATE, Leak, Samples
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scoring import STEPS_A_SECOND, Turns, speech

# What leaks into the left channel, and into the right.
CASES: dict[str, tuple[Leak | None, Leak | None]] = {
    "no leak": (None, None),
    "120 ms, -15 dB": (Leak(120, -15), None),
    "120 ms, -15 dB, room": (Leak(120, -15, room=0.4), None),
    "20 ms, -5 dB, laptop": (None, Leak(20, -5, room=0.4, laptop=True, drift=100)),
    "400 ms, -30 dB, laptop": (Leak(400, -30, room=0.6, laptop=True, drift=100), None),
    "interview, 3 ms, -12 dB": (Leak(3, -12, room=0.4), Leak(3, -12, room=0.4)),
}
Talks = NDArray[np.float32]


def sides(path: Path, shift: float) -> tuple[Samples, Talks]:
    """Each channel's samples, and when its person talks. The left begins `shift` seconds later."""
    samples = soundfile.read(path)[0].T
    talks = speech(read_rttm(path.with_suffix(".rttm")), samples.shape[1] / RATE)
    steps = samples[0, : talks.shape[1] * RATE // STEPS_A_SECOND].reshape(talks.shape[1], -1)
    loudness = talks @ np.abs(steps).mean(1) / talks.sum(1)
    talks = talks[np.argsort(-loudness)]

    def shifted(pair: NDArray[np.floating], rate: int) -> NDArray[np.floating]:
        count = round(shift * rate)
        return np.stack([np.pad(pair[0], (count, 0)), np.pad(pair[1], (0, count))])

    return shifted(samples, RATE).astype(float), shifted(talks, STEPS_A_SECOND).astype(np.float32)


def counts(real: Talks, turns: Turns) -> NDArray[np.float64]:
    """Steps of speech, missed, false and confused, of double talk, and of that found."""
    found = speech(turns, (real.shape[1] + 0.5) / STEPS_A_SECOND)
    people, speakers = linear_sum_assignment(real @ found.T, maximize=True)
    right = (real[people] * found[speakers]).sum(0)
    due, given = real.sum(0), found.sum(0)
    wrong = [np.maximum(due - given, 0), np.maximum(given - due, 0), np.minimum(due, given) - right]
    return np.array([steps.sum() for steps in (due, *wrong, due == 2, right == 2)], float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+", type=Path)
    parser.add_argument("--binary", default="target/release/diarized")
    parser.add_argument("--case", action="append", choices=CASES, help="only these")
    parser.add_argument("--shift", type=float, default=0, help="seconds; makes more double talk")
    parser.add_argument("--flags", default="--multichannel", help="for `diarized run`")
    args = parser.parse_args()
    calls = [sides(path, args.shift) for path in args.recordings]

    print("| Leak | Speakers found | Missed | False | Confused | Double talk kept |")
    for case in args.case or CASES:
        total, speakers = np.zeros(6), []
        with tempfile.TemporaryDirectory() as folder:
            for index, (samples, _) in enumerate(calls):
                heard = samples.copy()
                for side, leak in enumerate(CASES[case]):
                    heard[side] += leak.of(samples[1 - side], 2 * index + side) if leak else 0
                soundfile.write(f"{folder}/{index}.wav", heard.T.clip(-1, 1), RATE)
            command = [args.binary, "run", folder, "-o", folder, "--format=json"]
            subprocess.run(command + args.flags.split(), check=True)
            for index, (_, real) in enumerate(calls):
                result = json.loads(Path(folder, f"{index}.json").read_text())
                turns = [(it["start"], it["end"], it["speaker"]) for it in result["turns"]]
                total += counts(real, turns)
                speakers.append(str(len({who for _, _, who in turns})))
        errors = " | ".join(f"{100 * steps / total[0]:.1f}" for steps in total[1:4])
        kept = f"{total[5] / STEPS_A_SECOND:.1f} of {total[4] / STEPS_A_SECOND:.1f} s"
        print(f"| {case} | {' '.join(speakers)} | {errors} | {kept} |", flush=True)


if __name__ == "__main__":
    main()
