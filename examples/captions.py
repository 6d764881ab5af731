"""Live captions with speakers, from a microphone or a file: Whisper's words, diarized's labels.

The labels also say when to run Whisper: once a turn has ended, and never on silence.
DIARIZED_TOKEN holds the daemon's token, if it has one.
"""

import argparse
import logging
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from diarized import Error
from diarized.blocking import Sender

RATE = 16_000
SAMPLE_BYTES = 2
BLOCK = RATE // 10
# In seconds: the most that Whisper is given at once, which is how late a monologue's caption is.
LONGEST_PHRASE = 12.0
# Audio taken from around a phrase, so that its first and last sounds are whole.
MARGIN = 0.2


class Whisper:
    def __init__(self, model: str, language: str | None) -> None:
        import torch
        from transformers import logging as transformers_logging
        from transformers import pipeline

        transformers_logging.set_verbosity_error()
        device = "cuda" if torch.cuda.is_available() else "cpu"
        self._pipeline = pipeline("automatic-speech-recognition", model, device=device)
        self._options = {"num_beams": 1} | ({"language": language} if language else {})

    def transcribe(self, samples: bytes) -> Any:
        """Timed words, in a shape that diarized takes as it is."""
        audio = np.frombuffer(samples, "<i2").astype(np.float32) / 32768
        return self._pipeline(audio, return_timestamps="word", generate_kwargs=self._options)


def microphone() -> Iterator[bytes]:
    import sounddevice

    with sounddevice.RawInputStream(RATE, channels=1, dtype="int16", latency="high") as device:
        while True:
            yield bytes(device.read(BLOCK)[0])


def recording(path: str) -> Iterator[bytes]:
    """At the pace at which it was spoken."""
    output = ["-f", "s16le", "-ar", str(RATE), "-ac", "1", "-"]
    command = ["ffmpeg", "-nostdin", "-v", "error", "-re", "-i", f"file:{path}", *output]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as ffmpeg:
        assert ffmpeg.stdout
        while samples := ffmpeg.stdout.read(BLOCK * SAMPLE_BYTES):
            yield samples
    if ffmpeg.returncode:
        raise OSError(f"ffmpeg cannot read {path}")


def phrases(stream: Sender) -> Iterator[tuple[float, float, bool]]:
    """The stream in stretches, each as soon as it is over: start, end, and if anyone speaks."""
    start = stream.origin
    while True:
        done, timeline, limit = stream.ended, stream.timeline, start + LONGEST_PHRASE
        turns, known = timeline.turns(start, limit), min(timeline.labelled, limit)
        last = done and known < limit
        ends = [turn.end for turn in turns if turn.end < known - 0.01]
        breaks = [end for end in ends if not any(t.start < end < t.end for t in turns)]
        silence = (turns[0].start if turns else known) - MARGIN
        if silence > start + MARGIN:
            yield start, silence, False
            start = silence
        elif turns and (breaks or last or known == limit):
            end = max(breaks) if breaks and not last else known
            following = [turn.start for turn in turns if turn.start >= end]
            end = min(end + MARGIN, known, *following)
            # A sliver of a turn, as a revision leaves one, would only make Whisper invent words.
            yield start, end, any(min(t.end, end) - t.start > MARGIN for t in turns)
            start = end
        elif last:
            return
        else:
            stream.who(known, known + 0.01)  # Waits for more labels.


def caption(source: Iterator[bytes], whisper: Whisper, stream: Sender) -> None:
    uncaptioned, stop, failures = bytearray(), threading.Event(), []

    def listen() -> None:
        try:
            for samples in source:
                uncaptioned.extend(samples)
                stream.push(samples)
                if stop.is_set():
                    break
        except Exception as error:
            failures.append(error)
        with suppress(Error):  # The main thread meets it too.
            stream.end()

    def interrupt(*_: object) -> None:
        """The first Ctrl-C finishes the captions; a second one stops at once."""
        stop.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    signal.signal(signal.SIGINT, interrupt)
    threading.Thread(target=listen, daemon=True).start()
    for start, end, spoken in phrases(stream):
        size = (round(end * RATE) - round(start * RATE)) * SAMPLE_BYTES
        if spoken:
            reply = stream.words(whisper.transcribe(bytes(uncaptioned[:size])), offset=start)
            for line in reply["lines"]:
                print(f"{line['name'] or line['speaker'] or '?'}: {line['text']}", flush=True)
        del uncaptioned[:size]
    if failures:
        sys.exit(f"error: {failures[0]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="any file that ffmpeg reads (default: microphone)")
    parser.add_argument("--daemon", default="http://127.0.0.1:7007", metavar="URL")
    parser.add_argument("--stream", default=f"captions-{int(time.time())}", metavar="ID")
    parser.add_argument("--model", default="openai/whisper-base", help="on Hugging Face, or a path")
    parser.add_argument("--language", help="such as en (default: guessed for each phrase)")
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    source = recording(args.file) if args.file else microphone()
    try:
        with Sender(args.stream, url=args.daemon) as stream:
            caption(source, Whisper(args.model, args.language), stream)
    except Error as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
