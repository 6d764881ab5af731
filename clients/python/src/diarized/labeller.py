"""What the adapters share: speakers for a transcriber's texts, which never wait long."""

import asyncio
import itertools
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .errors import Error
from .sender import AHEAD, FLUSHED, Sender
from .stream import log

# In seconds, like all that follows: how long a final text waits for its labels by default.
MAX_DELAY = 0.08
# A text that comes sooner than this after an utterance began is still that of the one before.
TRANSCRIBER_LAG = 1.0
# A text without times stands for no more audio than this.
LONGEST_TEXT = 30.0
# How long a closing pipeline waits for the daemon to end the stream.
CLOSING = 1.0

Stretch = tuple[float, float]
NewSender = Callable[[int, int], Sender]


def senders(stream: str | None, options: dict[str, Any]) -> NewSender:
    """Makes senders for a rate and channel count: of `stream`, then `stream-2`, and so on."""
    stream = stream or f"agent-{uuid.uuid4().hex[:12]}"
    # Old audio would only keep the new waiting.
    options = {"keep": 2 * AHEAD, **options}
    # A bad argument fails now, and not in the middle of a call.
    Sender(stream, **options)
    ids = (f"{stream}-{n}" if n > 1 else stream for n in itertools.count(1))
    return lambda rate, channels: Sender(next(ids), sample_rate=rate, channels=channels, **options)


class Labeller:
    """Hears what a transcriber hears. Its times are seconds of that audio. It raises nothing."""

    def __init__(self, new_sender: NewSender, max_delay: float) -> None:
        self.sender: Sender | None = None
        self.time = 0.0
        self._new_sender, self._max_delay = new_sender, max_delay
        self._format = (0, 0)
        self._sender_began = 0.0
        self._refused = False
        # The stretch of the last final text.
        self._last = (0.0, 0.0)
        self._speaking_since: float | None = None
        # The end of the last utterance that was over before any of its text came.
        self._awaits_text = 0.0

    async def hear(self, audio: bytes, rate: int, channels: int) -> None:
        """Takes 16-bit samples. Another format than the last begins another stream."""
        if self.sender is None or self._format != (rate, channels):
            await self.close()
            self.sender, self._format = self._new_sender(rate, channels), (rate, channels)
            self._sender_began, self._refused = self.time, False
            await self.sender.open(wait=False)
        self.time += len(audio) / (2 * channels * rate)
        try:
            self.sender.push(audio)
        except Error as error:
            if not self._refused:
                log.error("texts pass without speakers from now on: %s", error)
            self._refused = True

    def speech_started(self) -> None:
        self._speaking_since = self.time

    async def speech_stopped(self) -> None:
        """Has the daemon label the utterance's end while the transcriber works on its text."""
        if self._speaking_since is not None and self._last[1] <= self._speaking_since:
            self._awaits_text = self.time
        self._speaking_since = None
        await self.flush()

    async def flush(self) -> None:
        if self.sender and self.sender.connected:
            with suppress(Error):
                await self.sender.flush(wait=False)

    def interim(self, stretch: Stretch | None = None) -> str | None:
        """Who says a text that may still change. It waits for nothing."""
        return self.who(*stretch or self._without_text(self.time))

    async def final(self, stretch: Stretch | None = None, *, whole: bool = False) -> str | None:
        """Who said a final text. `whole` says that it is of an utterance that is over.

        One without times stands for the audio since the last, less an utterance that just began.
        """
        previous, earlier = self._last, self._without_text(self._awaits_text)
        just_began = self.time - (self._speaking_since or self.time) < TRANSCRIBER_LAG
        if not stretch and (whole or just_began) and earlier[0] < earlier[1] and self.who(*earlier):
            stretch = earlier
        start, end = self._last = stretch or self._without_text(self.time)
        await self._wait_for_labels(end)
        # Hardly any audio, and no speech in it: the text goes on from the last.
        goes_on = not stretch and end - start < TRANSCRIBER_LAG
        return self.who(start, end) or (self.who(*previous) if goes_on else None)

    def who(self, start: float, end: float) -> str | None:
        """By the labels that there are so far."""
        if sender := self.sender:
            return sender.timeline.who(*(self._on_its_clock(sender, t) for t in (start, end)))
        return None

    def name_of(self, speaker: str | None) -> str | None:
        return self.sender.timeline.names.get(speaker) if self.sender and speaker else None

    async def close(self) -> None:
        if sender := self.sender:
            try:
                with suppress(Error, asyncio.TimeoutError):
                    if sender.connected:
                        await asyncio.wait_for(sender.end(), CLOSING)
            finally:
                await sender.close()

    def _without_text(self, end: float) -> Stretch:
        return max(self._last[1], end - LONGEST_TEXT), end

    async def _wait_for_labels(self, end: float) -> None:
        """For `max_delay` at most, and not at all for a daemon that is away."""
        sender = self.sender
        if sender and sender.connected:
            end = self._on_its_clock(sender, min(end, self.time)) - FLUSHED
            if sender.timeline.labelled < end:
                await self.flush()
                with suppress(Error):
                    await sender.who(end, end, wait=self._max_delay)

    def _on_its_clock(self, sender: Sender, time: float) -> float:
        return sender.origin + time - self._sender_began
