"""Records what a release stores and offers: python record.py BINARY CONFIGURATION FOLDER

CONFIGURATION is that release's config/diarized.toml. A folder is recorded once, and never changed.
Its tuning.json comes from `diarized tune`, which needs a GPU.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path
from urllib.parse import quote
from urllib.request import Request, urlopen

from websockets.sync.client import connect

CACHE = Path(__file__).parents[2] / ".cache"
ADDRESS = "127.0.0.1:7117"
COMMANDS = ["serve", "run", "send", "devices", "check", "models", "tune", "bench"]


def call(start, end):
    with wave.open(str(CACHE / "sample/sample.wav")) as file:
        file.setpos(round(start * 16_000))
        return file.readframes(round((end - start) * 16_000))


def ask(path, method="GET", body=None):
    data = body and json.dumps(body).encode()
    with urlopen(Request(f"http://{ADDRESS}{quote(path)}", data, method=method)) as reply:
        return reply.read().decode()


def play(stream, audio, names, end):
    """Sends the audio, names its speakers, and ends the stream or drops its socket."""
    with connect(f"ws://{ADDRESS}/v1/streams/{stream}/audio", ping_interval=None) as socket:
        socket.send(audio)
        for event in map(json.loads, socket):
            if event["type"] == "progress" and event["labelled"] >= len(audio) / 32_000 - 1:
                break
        for speaker, naming in names.items():
            ask(f"/v1/streams/{stream}/speakers/{speaker}", "PATCH", naming)
        if end:
            socket.send('{"type":"end"}')
            list(socket)


def serve(binary, state):
    flags = ["--listen", ADDRESS, "--state-dir", state, "--models", CACHE / "models"]
    daemon = subprocess.Popen([binary, "serve", "--device", "cpu", *flags])
    while True:
        try:
            ask("/readyz")
            return daemon
        except OSError:
            assert daemon.poll() is None
            time.sleep(0.2)


def main(binary, configuration, folder):
    folder.mkdir(parents=True)
    shutil.copy(configuration, folder / "diarized.toml")
    helps = [subprocess.check_output([binary, name, "-h"], text=True) for name in COMMANDS]
    (folder / "help.txt").write_text("".join(helps))

    with tempfile.TemporaryDirectory() as state:
        daemon = serve(binary, state)
        both = {"S1": {"name": "Diane"}, "S2": {"name": "Zoë 🎙"}}
        play("waiting", call(10.6, 14.5) + call(21.8, 27.8) + bytes(64_000), both, end=False)
        play("ended", call(21.8, 27.8), {"S1": {"name": "Sheila", "remember": True}}, end=True)
        ask("/v1/streams/waiting/speakers/S2", "PATCH", both["S2"])
        daemon.terminate()
        daemon.wait()
        for name in ("streams.db", "voices.db"):
            shutil.copy(Path(state) / name, folder / name)

        # What the release itself reads from those files.
        daemon = serve(binary, state)
        paths = ["/v1/voices", "/v1/streams/ended/turns", "/v1/streams/waiting/turns"]
        replies = {path: json.loads(ask(path)) for path in paths}
        (folder / "replies.json").write_text(json.dumps(replies, ensure_ascii=False) + "\n")
        (folder / "voice.json").write_text(ask("/v1/voices/Sheila"))
        (folder / "openapi.json").write_text(json.dumps(json.loads(ask("/v1/openapi.json"))) + "\n")
        (folder / "metrics.txt").write_text("".join(re.findall("# TYPE .*\n", ask("/metrics"))))
        daemon.terminate()
        daemon.wait()


if __name__ == "__main__":
    for name in [name for name in os.environ if name.startswith("DIARIZED_")]:
        del os.environ[name]
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
