"""Counts how often remembered voices are recognised in other recordings, and strangers named.

FOLDER holds recordings, each with an RTTM file of its name, in which one label is one person
throughout. Every recording is sent to a daemon, and each of its people is remembered. Then each is
sent again, to a daemon that holds the voices of the other recordings: one for each person, from
the next recording by name that has them.
"""

import argparse
import json
import subprocess
from collections import ChainMap, Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request

from common import DIRECT, read_rttm, serving
from websockets.sync.client import connect

# Half a second of 16-bit samples: one hop.
HOP_BYTES = 16_000


@dataclass
class Turn:
    who: str
    start: float
    end: float

    def shared(self, start: float, end: float) -> float:
        return max(0.0, min(self.end, end) - max(self.start, start))


class Daemon:
    def __init__(self, address: str) -> None:
        self.address = address

    def ask(self, method: str, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        with DIRECT.open(Request(f"http://{self.address}/v1{path}", data, method=method)) as reply:
            return json.loads(reply.read() or "null")

    def label(self, recording: Path) -> list[tuple[str, float]]:
        """Sends it as the stream `s`. Returns each name with the second at which it was given."""
        output = ["-f", "s16le", "-ar", "16000", "-ac", "1", "-"]
        audio = subprocess.check_output(["ffmpeg", "-v", "error", "-i", recording, *output])
        names, url = [], f"ws://{self.address}/v1/streams/s/audio?latency=1"
        with connect(url, ping_interval=None, proxy=None) as socket:
            events = map(json.loads, socket)
            # A hop at a time, so that the time of a name is known whatever the machine's speed.
            for end in range(HOP_BYTES, len(audio) + 1, HOP_BYTES):
                socket.send(audio[end - HOP_BYTES : end])
                seconds = end / HOP_BYTES / 2
                for event in events:
                    if event["type"] == "name":
                        names.append((event["name"], seconds))
                    if event["type"] == "progress" and event["labelled"] >= seconds - 0.5:
                        break
            socket.send('{"type":"end"}')
            names += [
                (e["name"], len(audio) / HOP_BYTES / 2) for e in events if e["type"] == "name"
            ]
        return names

    def speakers(self, truth: list[Turn]) -> dict[str, tuple[str, float]]:
        """For each speaker of the stream `s`, the person who says most of it, and how much."""
        together: Counter[tuple[str, str]] = Counter()
        for turn in self.ask("GET", "/streams/s/turns")["turns"]:
            for real in truth:
                together[turn["speaker"], real.who] += round(
                    1e3 * real.shared(turn["start"], turn["end"])
                )
        return {who[0]: (who[1], ms / 1e3) for who, ms in reversed(together.most_common())}


@contextmanager
def serve(binary: Path) -> Iterator[Daemon]:
    with serving(binary) as (address, _):
        yield Daemon(address)


def truth_of(recording: Path) -> list[Turn]:
    return [Turn(who, start, end) for start, end, who in read_rttm(recording.with_suffix(".rttm"))]


def remember(binary: Path, recording: Path) -> dict[str, Any]:
    """Each person's voice, from the speaker who has most of their speech, as a user would pick."""
    voices = {}
    with serve(binary) as daemon:
        daemon.label(recording)
        speakers = daemon.speakers(truth_of(recording))
        for speaker, (person, _) in sorted(speakers.items(), key=lambda item: item[1][1]):
            try:
                naming = {"name": person, "remember": True}
                daemon.ask("PATCH", f"/streams/s/speakers/{speaker}", naming)
                voices[person] = daemon.ask("GET", f"/voices/{quote(person)}")
            except HTTPError as error:
                if error.code != 422:  # Too little speech.
                    raise
    return voices


def recognise(binary: Path, recording: Path, voices: dict[str, Any]) -> tuple[str, list[float]]:
    """A row of the table, and how long each recognised person had spoken when they were named."""
    truth = truth_of(recording)
    with serve(binary) as daemon:
        for name, voice in voices.items():
            daemon.ask("PUT", f"/voices/{quote(name)}", voice)
        first_named = dict(reversed(daemon.label(recording)))
        names, speakers = daemon.ask("GET", "/streams/s/turns")["names"], daemon.speakers(truth)
    given = [(speakers[speaker][0], name) for speaker, name in names.items() if speaker in speakers]
    people = {turn.who for turn in truth}
    known, strangers = people & set(voices), people - set(voices)
    right = {person for person, name in given if name == person}
    wrong = [person for person, name in given if name != person]
    row = (
        f"| {recording.stem} | {len(voices)} | {len(right)} of {len(known)} "
        f"| {len(strangers & set(wrong))} of {len(strangers)} | {len(wrong)} |"
    )
    return row, [sum(t.shared(0, first_named[who]) for t in truth if t.who == who) for who in right]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--binary", type=Path, default=Path("target/release/diarized"))
    parser.add_argument("--jobs", type=int, default=2, help="daemons at once")
    args = parser.parse_args()
    audio = sorted(file for file in args.folder.iterdir() if file.suffix != ".rttm")
    files = [file for file in audio if file.with_suffix(".rttm").exists()]

    with ThreadPoolExecutor(args.jobs) as pool:
        remembered = list(pool.map(partial(remember, args.binary), files))
        galleries = [
            dict(ChainMap(*remembered[index + 1 :], *remembered[:index]))
            for index in range(len(files))
        ]
        results = list(pool.map(partial(recognise, args.binary), files, galleries))
    print("| Recording | Voices held | Known people recognised | Strangers named | Wrong names |")
    print("|---|---|---|---|---|", *(row for row, _ in results), sep="\n")
    if delays := sorted(delay for _, some in results for delay in some):
        print("\nSeconds of each person's speech before their name:", *(f"{d:.1f}" for d in delays))


if __name__ == "__main__":
    main()
