"""Live captions with names, which correct themselves: python captions.py [URL]

Run it beside `diarized serve --capture default --transcriber URL`.
"""

import json
import sys
from typing import Any

from websockets.sync.client import connect

CAPTURE = "ws://127.0.0.1:7007/v1/streams/capture/events?transcript=true"

lines: list[dict[str, Any]] = []
with connect(sys.argv[1] if sys.argv[1:] else CAPTURE) as socket:
    for event in map(json.loads, socket):
        if event["type"] == "snapshot":
            lines = []
        elif event["type"] == "transcript":
            lines = [line for line in lines if not event["start"] <= line["start"] < event["end"]]
            lines = sorted(lines + event["lines"], key=lambda line: line["start"])
            print("\033[H\033[J", end="")  # Clears the terminal.
            for line in lines[-20:]:
                print(f"{line['name'] or line['speaker'] or '?'}: {line['text']}", flush=True)
