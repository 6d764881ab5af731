"""The real daemon, a connection that can be cut, and the real two-person call."""

import asyncio
import os
import re
import signal
import subprocess
import time
import wave
from contextlib import suppress
from pathlib import Path

import httpx2

from diarized import Turn

ROOT = Path(__file__).parents[3]
BINARY = os.environ.get("DIARIZED_BIN", ROOT / "target/debug/diarized")
# As long as a test may take. No test depends on being quick.
PATIENCE = 240
SECOND = 32_000


def call(start, end):
    """Those seconds of the call, as 16-bit samples at 16 kHz."""
    with wave.open(str(ROOT / ".cache/sample/sample.wav")) as wav:
        wav.setpos(round(start * 16_000))
        return wav.readframes(round((end - start) * 16_000))


# Each of its two people, speaking alone.
DIANE, SHEILA = call(11, 14.5), call(21.8, 25.8)


class Daemon:
    """A ready `diarized serve`, with a port and a state directory of its own."""

    def __init__(self, folder, config="", **env):
        self.folder, self.address, self.env = folder, "127.0.0.1:0", env
        # How many streams a busy test machine has time for must not decide a test.
        (folder / "config.toml").write_text(f"limits.refuse_when_busy = false\n{config}")
        self.start()

    @property
    def url(self):
        return f"http://{self.address}"

    def start(self):
        """On the same port and state as before, if it has run."""
        env = {
            "DIARIZED_CONFIG": self.folder / "config.toml",
            "DIARIZED_DEVICE": "cpu",
            "DIARIZED_LISTEN": self.address,
            "DIARIZED_MODELS": ROOT / ".cache/models",
            "DIARIZED_STATE_DIR": self.folder / "state",
            **self.env,
        }
        log = self.folder / "log"
        with log.open("w") as errors:
            self.process = subprocess.Popen([BINARY, "serve"], env=env, stderr=errors)
        while "ready on" not in log.read_text():
            assert self.process.poll() is None, log.read_text()
            time.sleep(0.025)
        self.address = re.search(r"http://([^/]+)/", log.read_text())[1]

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        self.process.wait()

    def get(self, path):
        return httpx2.get(f"{self.url}/v1/streams{path}", timeout=PATIENCE).json()

    def turns(self, stream):
        return [Turn(**turn) for turn in self.get(f"/{stream}/turns")["turns"]]


class Relay:
    """Passes connections on to a daemon, and cuts each once it has carried so many bytes there."""

    def __init__(self, daemon, limit):
        self.daemon, self.limit, self.cuts = daemon, limit, 0

    async def __aenter__(self):
        self.server = await asyncio.start_server(self.serve, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self.server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self.server.close()

    async def serve(self, from_client, to_client):
        from_daemon, to_daemon = await asyncio.open_connection(*self.daemon.address.split(":"))

        async def carry(reader, writer, room):
            with suppress(OSError):
                while room and (data := await reader.read(min(room, 2**16))):
                    writer.write(data)
                    room -= len(data)
            self.cuts += not room
            to_client.close()
            to_daemon.close()

        there = carry(from_client, to_daemon, self.limit)
        await asyncio.gather(there, carry(from_daemon, to_client, 2**40))


async def until(holds):
    while not holds():
        await asyncio.sleep(0.01)
