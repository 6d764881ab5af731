"""The audio that a sender may have to send again."""

from __future__ import annotations

from bisect import bisect_right
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing_extensions import Buffer

# Each encoding's bytes a sample, and the type that an array of its samples has, as in `struct`.
ENCODINGS = {"s16le": (2, "h"), "f32le": (4, "f"), "mulaw": (1, "B"), "alaw": (1, "B")}
# Six minutes of 48 kHz stereo.
MAX_BYTES = 64 << 20


class Tape:
    """The last `keep` frames of raw audio, by their number. What it does not hold is silence."""

    def __init__(self, encoding: str, channels: int, keep: float) -> None:
        if encoding not in ENCODINGS:
            raise ValueError(f"the encoding is one of {', '.join(ENCODINGS)}, not {encoding!r}")
        self._encoding, self._channels = encoding, channels
        self.frame_bytes = ENCODINGS[encoding][0] * channels
        self._keep = int(min(keep, MAX_BYTES // self.frame_bytes))
        self.end = 0
        """The number of frames so far, skipped ones included."""
        # Unbroken runs of audio, each with the number of its first frame.
        self._runs: list[tuple[int, bytearray]] = []
        self._part_of_a_frame = b""

    def bytes_of(self, audio: Buffer) -> bytes:
        """Refuses an array whose type or shape shows that it would be misread."""
        view, wanted = memoryview(audio), ENCODINGS[self._encoding][1]
        if view.format.lstrip("<=@") not in ("B", "c", wanted):
            raise ValueError(
                f"{self._encoding} takes bytes or an array of type {wanted!r}, not {view.format!r}:"
                " convert the samples, or give the sender their encoding"
            )
        if view.shape and view.shape[1:] not in ((), (self._channels,)):
            raise ValueError(f"an array's shape is (frames, {self._channels}), not {view.shape}")
        return view.tobytes()

    def append(self, audio: bytes) -> None:
        audio = self._part_of_a_frame + audio
        frames = len(audio) // self.frame_bytes
        whole = frames * self.frame_bytes
        self._part_of_a_frame = audio[whole:]
        if not self._runs or self._end_of(self._runs[-1]) < self.end:
            self._runs.append((self.end, bytearray()))
        self._runs[-1][1].extend(audio[:whole])
        self.end += frames
        self.drop_before(self.end - self._keep)

    def skip(self, frames: int) -> None:
        self._part_of_a_frame = b""
        self.end += frames

    def read(self, start: int, frames: int) -> tuple[int, bytes]:
        """The first audio from `start` on, and the number of its first frame; else `end`."""
        for first, run in self._runs[bisect_right(self._runs, start, key=self._end_of) :][:1]:
            offset = max(start - first, 0) * self.frame_bytes
            return max(start, first), bytes(run[offset : offset + frames * self.frame_bytes])
        return self.end, b""

    def drop_before(self, frame: int) -> None:
        del self._runs[: bisect_right(self._runs, frame, key=self._end_of)]
        if self._runs and self._runs[0][0] < frame:
            first, run = self._runs[0]
            del run[: (frame - first) * self.frame_bytes]
            self._runs[0] = frame, run

    def _end_of(self, run: tuple[int, bytearray]) -> int:
        return run[0] + len(run[1]) // self.frame_bytes
