"""How far `kill -9` moves the final DER, with and without a lead-in.

    python benches/restart.py target/release/diarized a.wav b.wav -- --device cuda

Each recording, with an RTTM file of its name, is sent on many streams. Each stream stops at another
time; then the daemon is killed and restarted, and they all go on. Needs aiohttp, numpy and scipy.
"""

import argparse
import asyncio
import itertools
import os
import signal
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import numpy as np
from common import read_rttm, serving
from scoring import Turns, errors
from sending import MANY_STREAMS, SECOND, read_talk, read_to


@dataclass
class Stream:
    id: str
    audio: memoryview
    truth: Turns
    # The second at which the daemon is killed, if it is.
    stop: int | None
    rewind: bool = False


def der(stream: Stream, turns: Turns) -> float:
    """In percent."""
    seconds = len(stream.audio) / SECOND
    return 100 * errors(stream.truth, turns, seconds) / errors(stream.truth, [], seconds)


async def play(http: aiohttp.ClientSession, stream: Stream, resume: bool) -> Turns:
    """Sends up to the stop and waits for the save, or sends the rest and returns the turns."""
    path, stop = f"/v1/streams/{stream.id}", None if resume else stream.stop
    query = f"latency=1&rewind={stream.rewind}&resume={resume}".lower()
    async with http.ws_connect(f"{path}/audio?{query}") as socket:
        start = round((await read_to(socket, "snapshot"))["received"] * SECOND)
        audio = stream.audio[start : stop and stop * SECOND]
        for at in range(0, len(audio), SECOND):
            await socket.send_bytes(bytes(audio[at : at + SECOND]))
        if stop:
            while (await read_to(socket, "progress"))["labelled"] < stop - 0.5:
                pass
            return []
        await socket.send_json({"type": "end"})
        await read_to(socket, "ended")
    async with http.get(f"{path}/turns") as reply:
        return [(t["start"], t["end"], t["speaker"]) for t in (await reply.json())["turns"]]


async def play_all(address: str, streams: list[Stream], resume: bool) -> list[Turns]:
    unlimited = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(f"http://{address}", connector=unlimited) as http:
        turns = await asyncio.gather(*(play(http, stream, resume) for stream in streams))
        await asyncio.sleep(0 if resume else 7)  # Two saves.
        return turns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("diarized", type=Path, help="the binary")
    parser.add_argument("talk", type=Path, nargs="+", help="WAV files: 16-bit mono at 16 kHz")
    parser.add_argument("--every", type=int, default=9, help="seconds between two streams' stops")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args, flags = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]

    ids, calm, killed = map(str, itertools.count()), list[Stream](), list[tuple[int, Stream]]()
    for index, file in enumerate(args.talk):
        audio, truth = memoryview(read_talk([file])), read_rttm(file.with_suffix(".rttm"))
        calm.append(Stream(next(ids), audio, truth, None))
        for stop in range(args.every, len(audio) // SECOND, args.every):
            killed += [(index, Stream(next(ids), audio, truth, stop, r)) for r in (False, True)]
    streams = [stream for _, stream in killed]
    with tempfile.TemporaryDirectory() as state:
        with serving(args.diarized, MANY_STREAMS, flags, state) as (address, pid):
            undisturbed = asyncio.run(play_all(address, calm + streams, False))
            os.kill(pid, signal.SIGKILL)
        with serving(args.diarized, MANY_STREAMS, flags, state) as (address, _):
            finals = asyncio.run(play_all(address, streams, True))

    before = [der(stream, turns) for stream, turns in zip(calm, undisturbed, strict=False)]
    for rewind in (True, False):
        runs = [
            (i, s, turns)
            for (i, s), turns in zip(killed, finals, strict=True)
            if s.rewind == rewind
        ]
        moved = np.array([der(stream, turns) - before[index] for index, stream, turns in runs])
        same = sum(turns == undisturbed[index] for index, _, turns in runs)
        print(
            f"rewind={rewind}: {len(runs)} streams, {same} with the same turns, "
            f"{(abs(moved) <= 0.5).sum()} within 0.5 points of DER; "
            f"it moved by {moved.mean():+.2f} on average, "
            f"from {moved.min():+.2f} to {moved.max():+.2f}"
        )


if __name__ == "__main__":
    main()
