"""Records what a release stores and offers: python record.py BINARY FOLDER

BINARY is built from this checkout, and scripts/test has filled .cache. A folder is recorded once,
and never changed. The tests rely on the streams' ids, speakers and times, so add to them only.
"""

import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import wave
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import Request, urlopen

from websockets.sync.client import connect

CHECKOUT = Path(__file__).parents[2]
CACHE = CHECKOUT / ".cache"
ADDRESS = "127.0.0.1:7117"
COMMANDS = ["serve", "run", "send", "devices", "check", "models", "tune", "bench"]
# For each network in the model cache, the published file that a first start downloads.
PUBLISHED = {
    "segmentation-3.0": "onnx/segmentation-3.0.onnx",
    "campplus_cn_en_common": "onnx/campplus-published.onnx",
}
RATE = 16_000


class StandIn(BaseHTTPRequestHandler):
    """Plays the models' hub, and a transcriber whose answer is `words`, `refusal` or `none`."""

    answer = "words"
    asked = threading.Event()

    def do_GET(self):
        network = "segmentation-3.0" if "segmentation" in self.path else "campplus_cn_en_common"
        self.reply(200, (CACHE / PUBLISHED[network]).read_bytes())

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        answer = StandIn.answer
        StandIn.asked.set()
        if answer == "none":
            threading.Event().wait()
        self.reply(200 if answer == "words" else 403, b'{"text":"Some words."}')

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def call(start, end):
    with wave.open(str(CACHE / "sample/sample.wav")) as file:
        file.setpos(round(start * RATE))
        return file.readframes(round((end - start) * RATE))


def silence(seconds):
    return bytes(2 * RATE * seconds)


def on(channel, audio):
    """Two channels, of which the other is silent."""
    both = bytearray(2 * len(audio))
    for byte in (0, 1):
        both[2 * channel + byte :: 4] = audio[byte::2]
    return bytes(both)


def ask(path, method="GET", body=None):
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    with urlopen(Request(f"http://{ADDRESS}{path}", data, method=method)) as reply:
        return reply.read().decode()


def sender(stream, query=""):
    return connect(f"ws://{ADDRESS}/v1/streams/{stream}/audio?{query}", ping_interval=None)


def until_labelled(socket, seconds):
    events = map(json.loads, iter(lambda: socket.recv(timeout=30), None))
    next(it for it in events if it["type"] == "progress" and it["labelled"] >= seconds)


def name(stream, speaker, name, **more):
    ask(f"/v1/streams/{stream}/speakers/{speaker}", "PATCH", {"name": name, **more})


def move(stream, start, end, speaker):
    ask(f"/v1/streams/{stream}/turns", "PATCH", {"start": start, "end": end, "speaker": speaker})


def waiting():
    """Two named people, and a sender that drops."""
    with sender("waiting") as socket:
        socket.send(call(10.6, 14.5) + call(21.8, 27.8) + silence(2))
        until_labelled(socket, 10.9)
    name("waiting", "S1", "Diane")
    name("waiting", "S2", "Zoë 🎙")


def ended():
    """One person, whose voice is remembered."""
    with sender("ended") as socket:
        socket.send(call(21.8, 27.8))
        socket.send('{"type":"end"}')
        list(socket)
    name("ended", "S1", "Sheila", remember=True)


def uploaded():
    """Words of every kind on two pages, and more turns than a stream's own row holds."""
    recording = io.BytesIO()
    with wave.open(recording, "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(call(11, 14.5) + silence(57) + call(22, 27))
    StandIn.answer = "refusal"
    ask("/v1/streams/uploaded/audio?transcribe=true&num_speakers=2", "PUT", recording.getvalue())
    name("uploaded", "S1", "Diane <D&D>")
    for step in range(18):
        move("uploaded", 62 + step / 10, 62.05 + step / 10, "S1")
    texts = ["Größe,", '"quoted".', "你好", "世界。"]
    words = [
        {"word": it, "start": 0.4 + at * 0.7, "end": 1 + at * 0.7} for at, it in enumerate(texts)
    ]
    ask("/v1/streams/uploaded/words?keep=true", "POST", words)


def channels():
    """Separate channels that wait for their sender, with corrections and speech that is owed."""
    options = "channels=2&multichannel=true&channel_names=Me,&min_speakers=2&separation=0.6"
    with sender("channels", f"{options}&transcribe=true&rewind=true") as socket:
        for channel, audio, answer, next_at in [
            (0, call(11, 14.5), "words", 7.5),
            (1, call(21.8, 27.8), "refusal", 17.5),
            (1, call(11, 14.5), "none", 25),
        ]:
            StandIn.answer = answer
            StandIn.asked.clear()
            socket.send(on(channel, audio + silence(4)))
            until_labelled(socket, next_at - 1)
            assert StandIn.asked.wait(10)
        ask("/v1/streams/channels/speakers/S3/merge", "POST", {"into": "S1"})
        socket.send(on(0, call(18.6, 21.1)))
        until_labelled(socket, 26.5)
    # No audio follows, so the tracker has yet to learn of this.
    move("channels", 9, 9.5, "new")
    name("channels", "S4", None)


@contextmanager
def serving(binary, state, meetings, stand_in):
    flags = ["--listen", ADDRESS, "--device", "cpu", "--models", CACHE / "models"]
    flags += ["--state-dir", state, "--meetings-dir", meetings, "--transcriber", f"{stand_in}/v1"]
    with subprocess.Popen([binary, "serve", *flags]) as daemon:
        try:
            while not is_ready():
                assert daemon.poll() is None
                time.sleep(0.2)
            yield
        finally:
            daemon.terminate()
    assert daemon.returncode == 0


def is_ready():
    try:
        ask("/readyz")
    except OSError:
        return False
    return True


def write_json(path, value):
    path.write_text(json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n")


def record_state(binary, folder, stand_in):
    scenes = [waiting, ended, uploaded, channels]
    with tempfile.TemporaryDirectory() as state:
        with serving(binary, state, folder / "meetings", stand_in):
            for scene in scenes:
                scene()
        for file in ("streams.db", "voices.db"):
            shutil.copy(Path(state) / file, folder / file)

        # What the release itself reads from those files.
        with serving(binary, state, Path(state) / "meetings", stand_in):
            streams = [f"/v1/streams/{scene.__name__}" for scene in scenes]
            paths = [stream + part for stream in streams for part in ("", "/turns", "/transcript")]
            replies = {path: json.loads(ask(path)) for path in ["/v1/voices", *paths]}
            write_json(folder / "replies.json", replies)
            write_json(folder / "openapi.json", json.loads(ask("/v1/openapi.json")))
            (folder / "voice.json").write_text(ask("/v1/voices/Sheila"))
            (folder / "metrics.txt").write_text("".join(re.findall("# TYPE .*\n", ask("/metrics"))))


def record_model_cache(binary, folder, stand_in):
    """No weights are committed, so only each file's source and hash."""
    with tempfile.TemporaryDirectory() as cache:
        variables = {
            "CACHE_DIRECTORY": cache,
            "HF_ENDPOINT": stand_in,
            "MODELSCOPE_ENDPOINT": stand_in,
        }
        subprocess.run([binary, "models"], env=variables, check=True)
        files = {
            str(file.relative_to(cache)): [
                PUBLISHED[file.stem],
                hashlib.sha256(file.read_bytes()).hexdigest(),
            ]
            for file in sorted(Path(cache).glob("*/*.safetensors"))
        }
    write_json(folder / "models.json", files)


def main(binary, folder):
    folder.mkdir(parents=True)
    shutil.copy(CHECKOUT / "config/diarized.toml", folder)
    helps = [subprocess.check_output([binary, command, "-h"], text=True) for command in COMMANDS]
    (folder / "help.txt").write_text("".join(helps))

    server = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stand_in = f"http://127.0.0.1:{server.server_port}"
    record_state(binary, folder, stand_in)
    record_model_cache(binary, folder, stand_in)


if __name__ == "__main__":
    for variable in [it for it in os.environ if it.startswith("DIARIZED_")]:
        del os.environ[variable]
    main(sys.argv[1], Path(sys.argv[2]))
