"""One recording on one socket, and the live and final labels that it gets."""

import asyncio
import json
import sys
import uuid
from pathlib import Path

import aiohttp
import soundfile
from scoring import Turns
from sending import SECOND


def read_mono(file: Path) -> bytes:
    """As 16-bit samples."""
    samples, rate = soundfile.read(file, always_2d=True)
    if rate != SECOND // 2:
        sys.exit(f"{file} is not at 16 kHz")
    return bytes((samples.mean(axis=1) * 32_768).clip(-32_768, 32_767).astype("<i2"))


class Playback:
    """A stream whose events are read while it is sent."""

    def __init__(
        self, http: aiohttp.ClientSession, path: str, socket: aiohttp.ClientWebSocketResponse
    ) -> None:
        self.http, self.path, self.socket = http, path, socket
        self.labelled = 0.0
        self.live: Turns = []
        self.reader = asyncio.create_task(self.read())

    @classmethod
    async def open(cls, http: aiohttp.ClientSession, query: str) -> "Playback":
        path = f"/v1/streams/{uuid.uuid4()}"
        return cls(http, path, await http.ws_connect(f"{path}/audio?{query}"))

    async def read(self) -> None:
        starts = {}
        async for message in self.socket:
            match event := json.loads(message.data):
                case {"type": "speaker_start", "speaker": speaker}:
                    starts[speaker] = event["time"]
                case {"type": "speaker_end", "speaker": speaker}:
                    self.live.append((starts.pop(speaker), event["time"], speaker))
                case {"type": "progress"}:
                    self.labelled = event["labelled"]
                case {"type": "error"}:
                    sys.exit(event["message"])

    async def send(self, audio: bytes) -> None:
        for at in range(0, len(audio), SECOND):
            await self.socket.send_bytes(audio[at : at + SECOND])

    async def tell(self, kind: str) -> None:
        await self.socket.send_json({"type": kind})

    async def turns(self) -> Turns:
        async with self.http.get(f"{self.path}/turns") as reply:
            return [(t["start"], t["end"], t["speaker"]) for t in (await reply.json())["turns"]]

    async def end(self) -> Turns:
        await self.tell("end")
        await self.reader
        return await self.turns()
