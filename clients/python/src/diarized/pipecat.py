"""A Pipecat frame processor that gives each transcription its speaker."""

from typing import Any

from pipecat.frames import frames
from pipecat.processors.frame_processor import FrameCallback, FrameDirection, FrameProcessor

from .labeller import MAX_DELAY, Labeller, senders
from .sender import Sender

Transcription = frames.TranscriptionFrame | frames.InterimTranscriptionFrame


class DiarizedProcessor(FrameProcessor):
    """Goes right after the STT service, which must pass its audio on, as it does by default.

    A transcription gets `metadata["speaker"]` and `metadata["speaker_name"]`, and `speaker` where
    Pipecat has that field. One that has no speaker passes unchanged.
    """

    def __init__(
        self,
        stream: str | None = None,
        *,
        text_format: str = "{text}",
        max_delay: float = MAX_DELAY,
        **options: Any,
    ) -> None:
        """`text_format` may show an LLM the name or id, as "{speaker}: {text}" does.

        `options` are those of `diarized.Sender`, less the audio's format.
        """
        super().__init__()
        text_format.format(speaker="", text="")
        self._text_format = text_format
        self._labeller = Labeller(senders(stream, options), max_delay)
        self._shielded: set[int] = set()

    @property
    def sender(self) -> Sender | None:
        """The stream, for names and corrections. There is none before the first audio."""
        return self._labeller.sender

    async def queue_frame(
        self,
        frame: frames.Frame,
        direction: FrameDirection = FrameDirection.DOWNSTREAM,
        callback: FrameCallback | None = None,
    ) -> None:
        # An interruption drops what a processor holds, and a text must not be lost for its wait.
        if isinstance(frame, frames.TranscriptionFrame) and frame.interruptible:
            frame.interruptible = False
            self._shielded.add(frame.id)
        await super().queue_frame(frame, direction, callback)

    async def process_frame(self, frame: frames.Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, frames.InputAudioRawFrame):
            await self._labeller.hear(frame.audio, frame.sample_rate, frame.num_channels)
        elif isinstance(frame, frames.VADUserStartedSpeakingFrame):
            self._labeller.speech_started()
        elif isinstance(frame, frames.VADUserStoppedSpeakingFrame):
            await self._labeller.speech_stopped()
        elif isinstance(frame, Transcription) and frame.text.strip():
            await self._label(frame)
        if frame.id in self._shielded:
            self._shielded.remove(frame.id)
            frame.interruptible = True
        await self.push_frame(frame, direction)

    async def cleanup(self) -> None:
        await super().cleanup()  # type: ignore[no-untyped-call]
        await self._labeller.close()

    async def _label(self, frame: Transcription) -> None:
        if isinstance(frame, frames.TranscriptionFrame):
            speaker = await self._labeller.final(whole=frame.finalized)
        else:
            speaker = self._labeller.interim()
        if speaker:
            name = self._labeller.name_of(speaker)
            frame.metadata.update(speaker=speaker, speaker_name=name)
            frame.text = self._text_format.format(speaker=name or speaker, text=frame.text)
            if hasattr(frame, "speaker") and hasattr(frames, "TranscriptionSpeaker"):
                frame.speaker = frames.TranscriptionSpeaker(name or speaker, int(speaker[1:]))
