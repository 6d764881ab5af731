"""How the way of sending moves the DER: as Opus, and with a `flush` at the end of every turn.

    python benches/senders.py target/release/diarized FOLDER... -- --device cuda

The recordings are at 16 kHz, each with its labels beside it as NAME.rttm. Needs aiohttp, numpy,
scipy and soundfile.
"""

import argparse
import asyncio
import io
import itertools
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import aiohttp
import numpy as np
import soundfile
from common import read_rttm, serving
from playback import Playback, read_mono
from replaying import recordings
from scoring import Turns, errors
from sending import MANY_STREAMS, SECOND

Frames = Iterator[bytes | str]


def raw(audio: bytes, _: Turns) -> Frames:
    yield audio


def opus(kilobits: int, audio: bytes, _: Turns) -> Frames:
    # libsndfile spreads its levels of compression from 256 down to 6 kb/s.
    level = (256 - kilobits) / 250
    file, samples = io.BytesIO(), np.frombuffer(audio, "<i2")
    soundfile.write(file, samples, 16_000, "OPUS", format="OGG", compression_level=level)
    yield file.getvalue()


def flushed(audio: bytes, truth: Turns) -> Frames:
    ends = sorted({min(2 * round(end * SECOND / 2), len(audio)) for _, end, _ in truth})
    for start, end in itertools.pairwise([0, *ends]):
        yield from (audio[start:end], "flush")
    yield audio[ends[-1] :]


WAYS: dict[str, tuple[str, Callable[[bytes, Turns], Frames]]] = {
    "raw": ("s16le", raw),
    "Opus at 64 kb/s": ("ogg", partial(opus, 64)),
    "Opus at 32 kb/s": ("ogg", partial(opus, 32)),
    "flushed": ("s16le", flushed),
}


async def score(http: aiohttp.ClientSession, file: Path, way: str) -> list[float]:
    """The seconds of speech, of live and of final error, and of audio; the kilobits sent."""
    audio, truth = read_mono(file), read_rttm(file.with_suffix(".rttm"))
    (encoding, frames), sent = WAYS[way], 0
    meeting = await Playback.open(http, f"encoding={encoding}")
    for frame in await asyncio.to_thread(lambda: list(frames(audio, truth))):
        await (meeting.send(frame) if isinstance(frame, bytes) else meeting.tell(frame))
        sent += len(frame)
    final, seconds = await meeting.end(), len(audio) / SECOND
    wrong = [errors(truth, turns, seconds) for turns in ([], meeting.live, final)]
    return [*wrong, seconds, sent / 125]


async def report(address: str, folders: list[Path]) -> None:
    async with aiohttp.ClientSession(f"http://{address}") as http:
        for folder, way in itertools.product(folders, WAYS):
            scores = await asyncio.gather(*(score(http, it, way) for it in recordings(folder)))
            speech, live, final, seconds, kilobits = np.sum(scores, axis=0)
            ders = f"live {100 * live / speech:.1f}, final {100 * final / speech:.1f}"
            print(f"{folder.name}, {way}: {ders}, at {kilobits / seconds:.0f} kb/s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("diarized", type=Path, help="the binary")
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args, flags = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    with serving(args.diarized, MANY_STREAMS, flags) as (address, _):
        asyncio.run(report(address, args.folders))


if __name__ == "__main__":
    main()
