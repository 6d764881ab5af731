"""Following a stream, asking about it and correcting it."""

from __future__ import annotations

import asyncio
import json
import logging
import math
import re
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from websockets.asyncio.client import ClientConnection

from .daemon import Daemon, Query, failure
from .errors import Error, Unreachable
from .timeline import Event, Timeline
from .transcript import Transcript

if TYPE_CHECKING:
    from typing_extensions import Self

RETRY_SECONDS = 0.5
# What an iterator of events may leave unread, before one snapshot takes the place of it all.
MAX_UNREAD = 10_000

log = logging.getLogger("diarized")


class Stream:
    """A stream that someone else sends, such as one of the daemon's captures.

    While it is open, `timeline` follows the daemon's, across dropped connections and restarts.
    Words, names and corrections also work on one that is not open.
    """

    def __init__(
        self,
        id: str,
        *,
        url: str | None = None,
        token: str | None = None,
        patience: float = math.inf,
        transcript: bool = False,
    ) -> None:
        """`url` defaults to DIARIZED_TO or this machine's daemon, and `token` to DIARIZED_TOKEN.

        `patience` is how many seconds the daemon may stay away. With `transcript`,
        `timeline.lines` follows the words that the stream keeps.
        """
        if not re.fullmatch(r"(?!\.)[\w.-]{1,128}", id, re.ASCII):
            raise ValueError("a stream's id is 1 to 128 of A-Z a-z 0-9 . _ -, with no dot first")
        self.id = id
        self.timeline = Timeline()
        self.connected = False
        """Whether events are coming."""
        self.ended: str | None = None
        """Why the stream ended, if it has."""
        self._daemon = Daemon(url, token)
        self._path = f"/v1/streams/{id}"
        self._patience = patience
        self._follows: Query = {"transcript": True} if transcript else {}
        self._task: asyncio.Task[None] | None = None
        self._following = False
        self._begun = False
        # The labels are final: no events come, unless a sender begins the stream again.
        self._final = False
        self._failure: Exception | None = None
        self._changed = asyncio.Event()
        self._unread: WeakKeyDictionary[AsyncIterator[Event], deque[Event]] = WeakKeyDictionary()

    async def __aenter__(self) -> Self:
        await self.open()
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await self.close()

    async def open(self, *, wait: bool = True) -> None:
        """Connects, and returns when the stream has begun. A daemon that is not up is an error.

        With `wait=False` it returns at once, and keeps trying as it does after a restart.
        """
        if self._task:
            raise Error(f"stream {self.id} was opened before: make a new one")
        self._following = True
        self._task = asyncio.create_task(self._follow(must_connect=wait))
        try:
            await self._until(lambda: self._begun or not wait)
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        """Disconnects. The stream goes on at the daemon, and `timeline` stays as it is."""
        self._following = self.connected = False
        self._notify()
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    def events(self) -> AsyncIterator[Event]:
        """A snapshot, then every event from this call on, until the stream ends or is closed.

        `timeline` has had an event before it comes from here, and may have had later ones.
        """
        unread = deque(self.timeline.replay())

        async def read() -> AsyncIterator[Event]:
            while unread or self._following or self._failure:
                await self._until(lambda: bool(unread) or not (self._following or self._failure))
                if unread:
                    yield unread.popleft()

        events = read()
        self._unread[events] = unread
        return events

    async def who(self, start: float, end: float, *, wait: float = 5) -> str | None:
        """Who speaks longest between two times, once the labels reach `end` or `wait` is over."""
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._until_labelled(end), wait)
        return self.timeline.who(start, end)

    async def words(
        self, words: object, *, offset: float = 0, wait: float = 5, keep: bool = False
    ) -> Transcript:
        """Gives a transcriber's timed words their speakers. `offset` is added to their times.

        `words` is its result in any shape that the daemon reads: parsed JSON, or text. With
        `keep`, the stream keeps them, in the place of those that it had for the same stretch.
        """
        body = words.encode() if isinstance(words, str) else words
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        query = {"offset": offset, "wait": wait, "keep": keep or None}
        transcript: Transcript = await self._ask("POST", "/words", query, body)
        if keep:
            await self._read_final_lines()
        return transcript

    async def transcript(self, start: float = 0, end: float | None = None) -> Transcript:
        """The kept words that begin between two times, with their speakers as of now."""
        transcript: Transcript = await self._ask("GET", "/transcript", {"from": start, "to": end})
        return transcript

    async def name(self, speaker: str, name: str | None, *, remember: bool = False) -> None:
        """Names a speaker, or removes their name. `remember` also names them in later streams."""
        await self._change("PATCH", _path_of(speaker), {"name": name, "remember": remember})

    async def merge(self, speaker: str, into: str) -> None:
        """Says that two speakers are one person."""
        await self._change("POST", f"{_path_of(speaker)}/merge", {"into": into})

    async def move(
        self, start: float, end: float, speaker: str, *, instead_of: str | None = None
    ) -> str:
        """Gives the speech in a stretch to a speaker, or to a `"new"` one, and returns their id.

        With `instead_of`, only that speaker's speech is moved.
        """
        only = {} if instead_of is None else {"from": instead_of}
        move = {"start": start, "end": end, "speaker": speaker, **only}
        return str((await self._change("PATCH", "/turns", move))["speaker"])

    async def delete(self) -> None:
        """Ends the stream if it is open, and has the daemon erase it."""
        await self._daemon.request("DELETE", self._path, {}, None)

    async def _change(self, method: str, path: str, body: object) -> Any:
        """Returns when `timeline` shows it. A change is sent once, as two may do more than one."""
        reply = await self._daemon.request(method, self._path + path, {}, json.dumps(body).encode())
        if self._following:
            seq = (await self._ask("GET", "/turns", {"to": 0}))["seq"]
            await self._until(lambda: self.timeline.seq >= seq or not self.connected)
        if self._final:
            turns = await self._ask("GET", "/turns", {})
            self.timeline.apply({**turns, "type": "snapshot", "speaking": []})
        await self._read_final_lines()
        return reply

    async def _read_final_lines(self) -> None:
        """After the end, no event tells of a change."""
        if self._final and self._follows:
            self.timeline.lines = (await self.transcript())["lines"]

    async def _ask(self, method: str, path: str, query: Query, body: bytes | None = None) -> Any:
        """A request that may be repeated, and is while the daemon is waited for."""
        give_up = time.monotonic() + self._patience
        while True:
            await self._until(lambda: self.connected or self._final or not self._following)
            try:
                return await self._daemon.request(method, self._path + path, query, body)
            except Unreachable:
                if not self._following or time.monotonic() > give_up:
                    raise
            await asyncio.sleep(RETRY_SECONDS)

    async def _until_labelled(self, seconds: float) -> None:
        await self._until(lambda: self.timeline.labelled >= seconds or self._final)

    async def _until(self, holds: Callable[[], bool]) -> None:
        """Waits for something that an event or a call brings about, or raises why it never will."""
        while not holds():
            self._check_open()
            await self._changed.wait()

    def _check_open(self) -> None:
        if self._failure:
            raise self._failure
        if not self._following:
            state = f"has ended ({self.ended})" if self.ended else "is not open"
            raise Error(f"stream {self.id} {state}")

    def _notify(self) -> None:
        self._changed.set()
        self._changed.clear()

    async def _follow(self, *, must_connect: bool) -> None:
        """One connection after another, until the stream ends or the daemon refuses."""
        away_since = None
        try:
            while not self.ended:
                try:
                    await self._converse()
                except Unreachable as error:
                    if must_connect and not self._begun:
                        raise
                    if self.connected or away_since is None:
                        away_since = time.monotonic()
                        log.warning(
                            "stream %s lost the daemon, and tries again: %s", self.id, error
                        )
                    if time.monotonic() - away_since >= self._patience:
                        raise
                    self.connected = False
                    self._notify()
                    await asyncio.sleep(RETRY_SECONDS)
        except Exception as error:
            self._failure = error
        finally:
            self._following = self.connected = False
            self._notify()

    async def _converse(self) -> None:
        """One connection."""
        async with self._daemon.socket(f"{self._path}/events", self._follows) as socket:
            self.ended = await self._listen(socket)

    async def _listen(self, socket: ClientConnection) -> str:
        """Takes events up to the stream's end, and returns the reason for that."""
        while True:
            event = json.loads(await socket.recv())
            if event["type"] == "error":
                raise failure(event)
            self._take(event)
            if event["type"] == "ended":
                return str(event["reason"])

    def _take(self, event: Event) -> None:
        if event["type"] == "snapshot":
            self.connected, self._begun, self._final = True, True, False
        elif event["type"] == "ended":
            self.connected, self._final = False, True
        elif event["type"] == "warning":
            log.warning("stream %s: %s", self.id, event["message"])
        for unread in self._unread.values():
            if len(unread) >= MAX_UNREAD:
                unread.clear()
                unread.extend(self.timeline.replay())
            unread.append(event)
        self.timeline.apply(event)
        self._notify()


def _path_of(speaker: str) -> str:
    if not re.fullmatch(r"S[0-9]+", speaker):
        raise ValueError(f"a speaker is an id such as S1, not {speaker!r}")
    return f"/speakers/{speaker}"
