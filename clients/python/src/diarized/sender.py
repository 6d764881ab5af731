"""Sending audio as a stream, without losing any to a dropped connection or a restart."""

from __future__ import annotations

import asyncio
import json
import math
from contextlib import suppress
from typing import TYPE_CHECKING

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from .errors import Error, Refused
from .stream import Stream, log
from .tape import Tape
from .timeline import Event

if TYPE_CHECKING:
    from typing_extensions import Buffer

# In seconds: the most audio that is on its way. More than a lead-in, which may get no `progress`.
AHEAD = 30
# A day. The daemon takes a week by default.
LONGEST_SKIP = 86_400
# How near to the audio's end the labels are after a flush.
FLUSHED = 0.05


class Sender(Stream):
    """A stream whose raw audio comes from this program.

    Leaving its `async with` block ends the stream and waits for the final labels. After an
    exception it only disconnects.
    """

    def __init__(
        self,
        id: str,
        *,
        url: str | None = None,
        token: str | None = None,
        patience: float = math.inf,
        transcript: bool = False,
        encoding: str = "s16le",
        sample_rate: int = 16_000,
        channels: int = 1,
        keep: float = 600,
        **options: str | float | bool | None,
    ) -> None:
        """`keep` is how many seconds are held for a daemon that is away.

        `options` are the audio socket's others, such as `latency` or `num_speakers`.
        """
        super().__init__(id, url=url, token=token, patience=patience, transcript=transcript)
        if sample_rate < 1 or channels < 1:
            raise ValueError("sample_rate and channels are at least 1")
        if not keep >= 2 * AHEAD:
            raise ValueError(f"keep is at least {2 * AHEAD} seconds")
        self._rate = sample_rate
        self._tape = Tape(encoding, channels, keep * sample_rate)
        self._options = dict(options, encoding=encoding, sample_rate=sample_rate, channels=channels)
        # The stream's frame at which the tape begins. All other frames here are the tape's.
        self._origin = 0
        self._sent = self._received = 0
        self._flush_at = 0
        self._resume = self._ending = False

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None and (self._following or self._failure):
                await self.end()
        finally:
            await self.close()

    @property
    def origin(self) -> float:
        """The stream's time at this sender's first audio: 0, unless the stream was waiting."""
        return self._origin / self._rate

    @property
    def time(self) -> float:
        """The stream's time at the end of the audio given so far."""
        return (self._origin + self._tape.end) / self._rate

    async def send(self, audio: Buffer) -> None:
        """For a recording: sends audio as fast as the daemon takes it, and waits if it is away."""
        data, second = self._tape.bytes_of(audio), self._rate * self._tape.frame_bytes
        for start in range(0, len(data), second):
            self.push(data[start : start + second])
            await self._until(lambda: self._sent >= self._tape.end)

    def push(self, audio: Buffer) -> None:
        """For a live source: never waits. Audio that has waited for `keep` becomes silence."""
        self._check_sending()
        self._tape.append(self._tape.bytes_of(audio))
        self._notify()

    def skip(self, seconds: float) -> None:
        """Adds silence, which costs almost nothing."""
        self._check_sending()
        if not 0 <= seconds < math.inf:
            raise ValueError(f"cannot skip {seconds} seconds")
        self._tape.skip(round(seconds * self._rate))
        self._notify()

    async def flush(self, *, wait: bool = True) -> None:
        """Has all audio so far labelled now, as when a speaker has stopped. The stream goes on."""
        self._check_sending()
        self._flush_at = self._tape.end
        self._notify()
        if wait:
            await self._until_labelled(self.time - FLUSHED)

    async def end(self) -> None:
        """Ends the stream, and returns when `timeline` holds the final labels."""
        self._ending = True
        self._notify()
        await self._until(lambda: self.ended is not None)

    def _check_sending(self) -> None:
        self._check_open()
        if self._ending:
            raise Error(f"stream {self.id} takes no audio after its end")

    async def _converse(self) -> None:
        query = dict(self._options, **self._follows, rewind=True, resume=self._resume)
        try:
            async with self._daemon.socket(f"{self._path}/audio", query) as socket:
                writer = asyncio.create_task(self._write(socket))
                try:
                    reason = await self._listen(socket)
                finally:
                    writer.cancel()
        except Refused as refusal:
            if refusal.code != "not_found" or not self._resume:
                raise
            reason = refusal.code

        if reason in ("timeout", "fault"):
            # Audio that the daemon failed on would fail it again.
            self._tape.drop_before(self._sent if reason == "fault" else self._received)
            # A new stream replaces the labels of this one, so not before there is more to label.
            await self._until(lambda: self._has_audio() or self._ending)
        if reason == "not_found" or reason in ("timeout", "fault") and self._has_audio():
            log.warning("the daemon gave up stream %s (%s): speakers start afresh", self.id, reason)
            self._resume = False
        elif reason == "fault":
            raise Refused(reason, f"the daemon failed on stream {self.id}: see its log")
        else:
            self.ended = reason

    def _has_audio(self) -> bool:
        return bool(self._tape.read(0, 1)[1])

    def _take(self, event: Event) -> None:
        if event["type"] in ("snapshot", "progress"):
            received = round(event["received"] * self._rate)
            if not self._begun:
                self._origin = received
            self._received = received - self._origin
            # A later snapshot stands for unread events, and knows nothing of audio on its way.
            if not self.connected:
                self._sent, self._resume = self._received, True
        if event["type"] == "progress":
            self._tape.drop_before(round(event["saved"] * self._rate) - self._origin)
        super()._take(event)

    async def _write(self, socket: ClientConnection) -> None:
        """Sends what the daemon lacks. If the socket closes, it is `_listen` that learns why."""
        flushed = 0

        def has_work() -> bool:
            if self._sent < self._tape.end:
                return self._sent - self._received < AHEAD * self._rate
            return flushed < self._flush_at or self._ending

        with suppress(ConnectionClosed, Error):
            while True:
                await self._until(lambda: self.connected and has_work())
                if flushed < self._flush_at <= self._sent:
                    flushed = self._flush_at
                    await socket.send(json.dumps({"type": "flush"}))
                elif self._sent < self._tape.end:
                    await socket.send(self._next_message())
                    self._notify()
                else:
                    return await socket.send(json.dumps({"type": "end"}))

    def _next_message(self) -> bytes | str:
        start, audio = self._tape.read(self._sent, self._rate // 2)
        if silent := min(start - self._sent, LONGEST_SKIP * self._rate):
            self._sent += silent
            return json.dumps({"type": "skip", "seconds": silent / self._rate})
        self._sent += len(audio) // self._tape.frame_bytes
        return audio
