"""The three senders against a scripted daemon, which can fail in each way on cue."""

import asyncio
import json
import wave
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from harness import BINARY, ROOT
from websockets.asyncio.server import serve

from diarized import Refused, Sender

CASES = json.loads((ROOT / "tests/cases/coming_back.json").read_text())
# Each sample is twice its own number, so that a loss of the last bit leaves it known.
AUDIO = (2 * np.arange(16_000, dtype="<i2")).tobytes()
OPTIONS = {"encoding": "s16le", "sample_rate": 16_000, "channels": 1, "latency": 1}


async def succeeds(*command):
    process = await asyncio.create_subprocess_exec(*command)
    return await process.wait() == 0


async def rust(url, file):
    with wave.open(str(file), "wb") as wav:
        wav.setparams((1, 2, 16_000, 0, "NONE", ""))
        wav.writeframes(AUDIO)
    return await succeeds(BINARY, "send", file, "--fast", "--to", url)


async def javascript(url, file):
    file.write_bytes(AUDIO)
    return await succeeds("node", ROOT / "tests/cases/send.js", url, "a", file)


async def python(url, _):
    try:
        async with Sender("a", url=url) as sender:
            await sender.send(AUDIO)
    except Refused:
        return False
    return True


async def frames_until_end(socket, encoding):
    audio = b""
    while isinstance(message := await socket.recv(), bytes):
        audio += message
    assert json.loads(message) == {"type": "end"}
    floats = encoding == ["f32le"]
    samples = np.frombuffer(audio, "<f4") * 32768 if floats else np.frombuffer(audio, "<i2")
    return np.ceil(samples / 2).tolist()


@pytest.mark.parametrize("send", [rust, python, javascript])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["rule"])
async def test_they_come_back_by_the_same_rules(case, send, tmp_path):
    scripts, kept = iter(case["sockets"]), []

    async def play(socket):
        kept.append(False)
        script, query = next(scripts), parse_qs(urlsplit(socket.request.path).query)
        right = (query.get("resume") == ["true"]) == script["resume"]
        if "received" in script:
            state = dict(seq=0, labelled=0, kept_from=0, turns=[], speaking=[], names={})
            state.update(type="snapshot", received=script["received"], options=OPTIONS)
            await socket.send(json.dumps(state))
            frames = await frames_until_end(socket, query.get("encoding"))
            right &= frames == list(range(script.get("from_frame", 0), 16_000))
        kept[-1] = right
        if "error" in script:
            await socket.send(json.dumps(dict(type="error", code=script["error"], message="No.")))
        elif script["close"] == 1000:
            await socket.send(json.dumps(dict(type="ended", seq=1, time=1, reason="end")))
        if script["close"] == 1006:
            socket.transport.abort()
        else:
            await socket.close(script["close"])

    async with serve(play, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        succeeded = await send(url, tmp_path / "audio")
    assert kept == [True] * len(case["sockets"])
    assert succeeded == (case["sockets"][-1]["close"] == 1000)
