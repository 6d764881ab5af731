"""What the benchmarks that send audio over many sockets share."""

import json
import sys
import wave
from pathlib import Path
from typing import Any

import aiohttp

SECOND = 32_000  # bytes of 16-bit mono at 16 kHz
HOP = SECOND // 2
MANY_STREAMS = "[limits]\nstreams = 2_000\nended_streams = 2_000\nrefuse_when_busy = false\n"


class Closed(RuntimeError):
    """A socket closed without an error of the daemon's."""


def read_talk(files: list[Path]) -> bytes:
    """The files end to end, cut to whole hops."""
    talk = b""
    for file in files:
        with wave.open(str(file)) as recording:
            if recording.getparams()[:3] != (1, 2, 16_000):
                sys.exit(f"{file} is not 16-bit mono at 16 kHz")
            talk += recording.readframes(recording.getnframes())
    return talk[: len(talk) // HOP * HOP]


async def read_to(socket: aiohttp.ClientWebSocketResponse, kind: str) -> dict[str, Any]:
    async for message in socket:
        event: dict[str, Any] = json.loads(message.data)
        if event["type"] == kind:
            return event
        if event["type"] == "error":
            raise RuntimeError(event["message"])
    raise Closed(f"closed with {socket.close_code} before any {kind}")
