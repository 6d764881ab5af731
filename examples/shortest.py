"""Who speaks when in a 16-bit WAV file: python shortest.py FILE [HOST:PORT]"""

import json
import sys
import wave

from websockets.sync.client import connect

host = sys.argv[2] if len(sys.argv) > 2 else "127.0.0.1:7007"
with wave.open(sys.argv[1]) as wav:
    assert wav.getsampwidth() == 2, "the file must have 16-bit samples"
    query = f"sample_rate={wav.getframerate()}&channels={wav.getnchannels()}"
    with connect(f"ws://{host}/v1/streams/demo/audio?{query}", ping_interval=None) as socket:
        while samples := wav.readframes(8000):
            socket.send(samples)
        socket.send('{"type":"end"}')
        for event in map(json.loads, socket):
            if event["type"] == "speaker_start":
                print(event["time"], event["speaker"])
