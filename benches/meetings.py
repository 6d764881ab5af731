"""The soak's clients. They come back after a cut or a crash, and check what they were promised."""

import asyncio
import itertools
import json
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import aiohttp
from sending import HOP, SECOND, Closed, read_to

LIFE_SECONDS = (4, 16)
WAYS_TO_GO = ["end", "end", "end", "drop", "delete"]
# The chance that a socket is cut after a hop.
CUT = 0.03
# Seconds that a meeting may take beyond its audio.
PATIENCE = 120
BROKEN = (Closed, aiohttp.ClientConnectionError, aiohttp.ClientPayloadError, ConnectionError)

T = TypeVar("T")


async def persist(attempt: Callable[[], Awaitable[T]]) -> T:
    """Tries until the connection holds."""
    while True:
        try:
            return await attempt()
        except BROKEN:
            await asyncio.sleep(0.2)


@dataclass
class Meeting:
    """One stream, and what the daemon has said of it."""

    http: aiohttp.ClientSession
    url: str
    counts: Counter[str]
    saved: float = 0
    speaker: str | None = None
    name: str | None = None
    is_erased: bool = False

    async def ask(self, method: str, path: str = "", body: object = None) -> tuple[int, Any]:
        async def attempt() -> tuple[int, Any]:
            async with self.http.request(method, self.url + path, json=body) as reply:
                if reply.status == 503:
                    raise Closed("the daemon is starting")
                return reply.status, await reply.json(content_type=None)

        return await persist(attempt)

    async def listen(self, socket: aiohttp.ClientWebSocketResponse) -> dict[str, Any]:
        async for message in socket:
            event = json.loads(message.data) if message.type == aiohttp.WSMsgType.TEXT else {}
            self.saved = max(self.saved, event.get("saved", 0))
            self.speaker = self.speaker or event.get("speaker")
            if event.get("type") == "ended":
                return event
            if event.get("type") == "error":
                raise RuntimeError(event["message"])
        raise Closed("closed before the end")

    async def send(self, frames: Callable[[int], Awaitable[bytes]], end: bool) -> None:
        """Sends from where the daemon stands, until `frames` gives nothing for that byte."""
        # A crash may forget a stream of which nothing was saved.
        resume = json.dumps((await self.ask("GET"))[0] == 200)
        url = f"{self.url}/audio?resume={resume}"
        async with self.http.ws_connect(url, max_msg_size=0) as socket:
            received = (await read_to(socket, "snapshot"))["received"]
            if received < self.saved:
                raise RuntimeError("audio that was saved is asked for again")
            ended = asyncio.ensure_future(self.listen(socket))
            try:
                position = round(received * SECOND)
                while frame := await frames(position):
                    await socket.send_bytes(frame)
                    position += len(frame)
                if end:
                    await socket.send_json({"type": "end"})
                    await ended
            except Closed:
                # Without a close frame.
                socket._response.close()
                raise
            finally:
                ended.cancel()
                await asyncio.gather(ended, return_exceptions=True)

    async def hold(self, talk: bytes, dice: random.Random, way: str) -> None:
        """Sends in real time, names the first speaker, and leaves in this way."""
        length, first = dice.randint(*LIFE_SECONDS) * SECOND, dice.randrange(len(talk) // HOP) * HOP
        began = time.monotonic()

        async def frames(position: int) -> bytes:
            if dice.random() < CUT:
                self.counts["cuts"] += 1
                raise Closed("cut")
            if self.speaker and not self.name:
                status, _ = await self.ask("PATCH", f"/speakers/{self.speaker}", {"name": "Ann"})
                self.name, self.speaker = "Ann" if status == 200 else None, None
                self.counts["names"] += status == 200
            if position >= length:
                return b""
            await asyncio.sleep(began + (position + HOP) / SECOND - time.monotonic())
            start = (first + position) % len(talk)
            return talk[start : start + HOP]

        async def ending() -> dict[str, Any]:
            # Unlike a sender's, a subscriber's socket does not keep the stream from timing out.
            async with self.http.ws_connect(f"{self.url}/events") as subscriber:
                return await read_to(subscriber, "ended")

        await persist(lambda: self.send(frames, end=way == "end"))
        if way == "delete":
            # 404 follows a crash that took the first answer.
            if (status := (await self.ask("DELETE"))[0]) not in (202, 204, 404):
                raise RuntimeError(f"DELETE gave {status}")
            self.is_erased = status != 202
            return
        ended = await persist(ending)
        # A crash may take the last seconds of a sender that never comes back.
        reason, least = ("end", length / SECOND) if way == "end" else ("timeout", self.saved)
        if ended["reason"] != reason or not least <= ended["time"] <= length / SECOND:
            raise RuntimeError(f"after {way}, it ended at the wrong time or for the wrong reason")
        if self.name and self.name not in (await self.ask("GET", "/turns"))[1]["names"].values():
            raise RuntimeError("a name was lost")


def come_and_go(base: str, talk: bytes, places: range, stop: Path) -> Counter[str]:
    """Keeps a stream in each place until `stop` exists, and counts how they went."""
    counts: Counter[str] = Counter()

    async def keep(http: aiohttp.ClientSession, place: int) -> None:
        dice, deleted = random.Random(place), None
        await asyncio.sleep(dice.uniform(0, LIFE_SECONDS[0]))
        for count in itertools.takewhile(lambda _: not stop.exists(), itertools.count()):
            meeting = Meeting(http, f"{base}/v1/streams/m{place}-{count}", counts)
            way = dice.choice(WAYS_TO_GO)
            try:
                await asyncio.wait_for(meeting.hold(talk, dice, way), LIFE_SECONDS[1] + PATIENCE)
                if deleted and (await deleted.ask("GET"))[0] != 404:
                    raise RuntimeError("a deleted stream came back")
                counts[way] += 1
            except (RuntimeError, KeyError, aiohttp.ClientError, asyncio.TimeoutError) as error:
                counts[f"failed: {error!r}"] += 1
                await asyncio.sleep(1)
            deleted = meeting if meeting.is_erased else None

    async def keep_all() -> None:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
            await asyncio.gather(*(keep(http, place) for place in places))

    asyncio.run(keep_all())
    return counts


def long_stream(base: str, talk: bytes, seconds: int, stop: Path) -> float:
    """Uploads `talk` round and round, and returns how many seconds were labelled."""

    async def frames(position: int) -> bytes:
        await asyncio.sleep(0)
        start, left = position % len(talk), 0 if stop.exists() else seconds * SECOND - position
        return talk[start : start + min(left, 8 * SECOND)]

    async def upload() -> float:
        async with aiohttp.ClientSession() as http:
            meeting = Meeting(http, f"{base}/v1/streams/long", Counter())
            await persist(lambda: meeting.send(frames, end=True))
            return float((await meeting.ask("GET"))[1]["labelled"])

    return asyncio.run(upload())
