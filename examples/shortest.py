"""Who speaks when: ffmpeg -v error -i FILE -f s16le -ar 16000 -ac 1 - | python shortest.py"""

import sys

from diarized.blocking import Sender

with Sender("demo") as sender:
    while audio := sys.stdin.buffer.read(32_000):
        sender.send(audio)
for turn in sender.timeline.turns():
    print(turn.start, turn.end, turn.speaker)
