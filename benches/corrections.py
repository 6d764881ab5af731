"""What a few corrections early in a meeting do for the rest of it.

    python benches/corrections.py target/release/diarized meeting.ogg -- --device cuda

At the end of each of the first minutes, it gives the longest stretch that has the wrong speaker to
the right one, by the labels in NAME.rttm. It prints the DER of what follows those minutes, beside
that of an uncorrected stream. The recording is at 16 kHz.
Needs aiohttp, numpy, scipy and soundfile.
"""

import argparse
import asyncio
import sys
from pathlib import Path

import aiohttp
import numpy as np
from common import read_rttm, serving
from playback import Playback, read_mono
from scipy.ndimage import find_objects, label
from scipy.optimize import linear_sum_assignment
from scoring import STEPS_A_SECOND, Turns, errors, speech
from sending import MANY_STREAMS, SECOND

MINUTE = 60 * SECOND
# Hindsight may yet put the newest seconds right by itself.
UNSETTLED = 8
# Nobody corrects less than a word.
SHORTEST = 0.3


def worst_mistake(truth: Turns, turns: Turns, seconds: float) -> dict[str, float | str] | None:
    """The move for the longest stretch in which one person speaks, and is given another's id."""
    real, found = speech(truth, seconds), speech(turns, seconds)
    ids = sorted({speaker for _, _, speaker in turns})
    together = real @ found.T
    pairs = zip(*linear_sum_assignment(together, maximize=True), strict=True)
    id_of = {person: ids[it] for person, it in pairs if together[person, it] > 0}
    alone = (real.sum(0) == 1) & (found.sum(0) == 1)
    mistakes = [
        (steps.stop - steps.start, steps.start, had, id_of.get(person, "new"))
        for person, talks in enumerate(real)
        for had, labelled in zip(ids, found, strict=True)
        if had != id_of.get(person)
        for (steps,) in find_objects(label(alone & (talks * labelled > 0))[0])
    ]
    if not mistakes or max(mistakes)[0] < SHORTEST * STEPS_A_SECOND:
        return None
    length, first, had, speaker = max(mistakes)
    start, end = first / STEPS_A_SECOND, (first + length) / STEPS_A_SECOND
    return {"start": start, "end": end, "from": had, "speaker": speaker}


async def play(address: str, file: Path, minutes: int, correct: bool) -> str:
    audio, truth = read_mono(file), read_rttm(file.with_suffix(".rttm"))
    async with aiohttp.ClientSession(f"http://{address}", raise_for_status=True) as http:
        meeting = await Playback.open(http, "")
        for minute in range(1, minutes + 1):
            await meeting.send(audio[(minute - 1) * MINUTE : minute * MINUTE])
            while meeting.labelled < 60 * minute - 0.5:
                await asyncio.sleep(0.01)
            move = worst_mistake(truth, await meeting.turns(), 60 * minute - UNSETTLED)
            if correct and move:
                print(f"after minute {minute}: {move}")
                await http.patch(f"{meeting.path}/turns", json=move)
        await meeting.send(audio[minutes * MINUTE :])
        final = await meeting.end()

    def rest(turns: Turns) -> Turns:
        return [(max(start, 60 * minutes), end, who) for start, end, who in turns]

    labels: list[Turns] = [[], meeting.live, final]
    wrong = np.array([errors(rest(truth), rest(it), len(audio) / SECOND) for it in labels])
    announced, kept = (len({speaker for _, _, speaker in it}) for it in (meeting.live, final))
    ders = "live {:.1f}, final {:.1f}".format(*100 * wrong[1:] / wrong[0])
    return f"{ders}; {announced} ids live, {kept} kept"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("diarized", type=Path, help="the binary")
    parser.add_argument("recording", type=Path)
    parser.add_argument("--minutes", type=int, default=5, help="each gets one correction")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args, flags = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    with serving(args.diarized, MANY_STREAMS, flags) as (address, _):
        for name, correct in (("uncorrected", False), ("corrected", True)):
            print(f"{name}: {asyncio.run(play(address, args.recording, args.minutes, correct))}")


if __name__ == "__main__":
    main()
