"""How many of a driven transcriber's words get the right speaker, and how soon a line appears.

Each recording has its RTTM file beside it, and is mixed to one channel. With --transcriber, it is
uploaded and its words are scored. Without, it is played in real time to a daemon whose transcriber
answers at once, and the delays are measured. Needs scipy, websockets and ffmpeg.
"""

import argparse
import json
import statistics
import subprocess
import threading
import time
import urllib.request
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from common import DIRECT, read_rttm, serving
from scoring import people_of
from websockets.sync.client import connect

FRAME_SECONDS = 0.02
FRAME_BYTES = 640


class AtOnce(BaseHTTPRequestHandler):
    """Gives a word for every 0.3 s, without times."""

    def do_POST(self) -> None:
        seconds = len(self.rfile.read(int(self.headers["content-length"]))) / 32_000
        reply = json.dumps({"text": "word " * max(1, round(seconds / 0.3))}).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_: Any) -> None:
        pass


def ask(address: str, path: str, recording: bytes | None = None) -> Any:
    request = urllib.request.Request(f"http://{address}/v1/streams/{path}", recording)
    return json.load(DIRECT.open(request))


def score(address: str, path: Path) -> Counter[str]:
    """Counts the words by how many speak during them, and those with one who got that speaker."""
    ask(address, "s/audio?transcribe=true", path.read_bytes())
    transcript, turns = ask(address, "s/transcript"), read_rttm(path.with_suffix(".rttm"))
    counts = Counter(gaps=sum("gap" in line for line in transcript["lines"]))
    pairs: Counter[tuple[str, str]] = Counter()
    for word in transcript["words"]:
        speaking = {
            who for start, end, who in turns if start <= word["end"] and word["start"] < end
        }
        counts[["in no turn", "in one", "in several"][min(len(speaking), 2)]] += 1
        if len(speaking) == 1:
            pairs[word["speaker"], speaking.pop()] += 1
    counts["right"] = sum(pairs[match] for match in people_of(pairs).items())
    return counts


def delays(address: str, path: Path) -> tuple[list[float], list[float]]:
    """Seconds from the end of each final line, and of each word, until a line first held it."""
    decode = ["ffmpeg", "-v", "error", "-i", str(path), "-f", "s16le", "-ar", "16000", "-ac", "1"]
    audio = subprocess.run([*decode, "-"], capture_output=True, check=True).stdout
    url = f"ws://{address}/v1/streams/s/audio?transcribe=true&transcript=true"
    with connect(url, proxy=None) as socket:
        began = time.monotonic()

        def play() -> None:
            for count, at in enumerate(range(0, len(audio), FRAME_BYTES), 1):
                time.sleep(max(0, began + count * FRAME_SECONDS - time.monotonic()))
                socket.send(audio[at : at + FRAME_BYTES])
            socket.send('{"type":"end"}')

        threading.Thread(target=play, daemon=True).start()
        shown = [
            (time.monotonic() - began, line["start"], line["end"])
            for event in map(json.loads, socket)
            for line in event.get("lines", [])
        ]

    def delay(end: float) -> float:
        return min(at for at, first, last in shown if first < end <= last) - end

    transcript = ask(address, "s/transcript")
    lines, words = ([delay(it["end"]) for it in transcript[kind]] for kind in ("lines", "words"))
    return lines, words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+", type=Path)
    parser.add_argument("--transcriber", metavar="URL")
    parser.add_argument("--binary", type=Path, default=Path("target/release/diarized"))
    args = parser.parse_args()
    stand_in = ThreadingHTTPServer(("127.0.0.1", 0), AtOnce)
    threading.Thread(target=stand_in.serve_forever, daemon=True).start()
    url = args.transcriber or f"http://127.0.0.1:{stand_in.server_port}/v1"
    config = "limits.refuse_when_busy = false\ntranscriber.timeout_seconds = 600"
    with serving(args.binary, config, ["--transcriber", url]) as (address, _):
        if args.transcriber:
            total: Counter[str] = Counter()
            for path in args.recordings:
                total.update(counts := score(address, path))
                print(path.name, dict(counts), flush=True)
            print(f"{total['right'] / total['in one']:.1%} right:", dict(total))
            return
        measured = [delays(address, path) for path in args.recordings]
        for index, kind in enumerate(["lines", "words"]):
            seconds = sorted(delay for recording in measured for delay in recording[index])
            median, high = statistics.median(seconds), seconds[len(seconds) * 95 // 100]
            print(
                f"{len(seconds)} {kind}: median {median:.2f} s, 95th percentile {high:.2f} s, "
                f"longest {seconds[-1]:.2f} s; {sum(it <= 2 for it in seconds)} within 2 s"
            )


if __name__ == "__main__":
    main()
