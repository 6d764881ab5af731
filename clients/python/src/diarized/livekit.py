"""A LiveKit Agents wrapper that adds `speaker_id` to any STT."""

from __future__ import annotations

import asyncio
import dataclasses
from collections.abc import AsyncIterable
from typing import Any

from livekit import rtc
from livekit.agents import (
    DEFAULT_API_CONNECT_OPTIONS,
    NOT_GIVEN,
    APIConnectOptions,
    ConversationItemAddedEvent,
    NotGivenOr,
    utils,
)
from livekit.agents.stt import (
    STT,
    RecognizeStream,
    SpeechEvent,
    SpeechEventType,
    STTError,
)

from .labeller import MAX_DELAY, Labeller, senders
from .sender import Sender

# In seconds: the silence that is put between two buffers, so that their voices do not run together.
PAUSE = 0.5


class DiarizedSTT(STT[Any]):
    """Transcribes as the STT that it wraps, and sets `speaker_id` on texts and timed words.

    A speaker's name, if they have one, is `metadata["speaker_name"]`. A text that has no speaker
    passes unchanged. `aclose` ends the daemon's stream, and leaves the wrapped STT open.
    """

    def __init__(
        self,
        stt: STT[Any],
        stream: str | None = None,
        *,
        max_delay: float = MAX_DELAY,
        **options: Any,
    ) -> None:
        """`options` are those of `diarized.Sender`, less the audio's format."""
        super().__init__(capabilities=dataclasses.replace(stt.capabilities, diarization=True))
        self.wrapped_stt = stt
        self._new_sender, self._max_delay = senders(stream, options), max_delay
        # Each use of the STT takes the first that is free. So speakers last across an agent's
        # streams, and two participants at once do not share one of the daemon's.
        self._labellers: list[Labeller] = []
        self._in_use: set[Labeller] = set()
        # The wrapped STT measures itself.
        self._recognize_metrics_needed = False
        stt.on("metrics_collected", self._pass_on_metrics)
        stt.on("error", self._pass_on_error)

    @property
    def sender(self) -> Sender | None:
        """The stream, for names and corrections. There is none before the first audio."""
        return self._labellers[0].sender if self._labellers else None

    @property
    def model(self) -> str:
        return self.wrapped_stt.model

    @property
    def provider(self) -> str:
        return self.wrapped_stt.provider

    def prewarm(self) -> None:
        self.wrapped_stt.prewarm()

    def stream(
        self,
        *,
        language: NotGivenOr[str] = NOT_GIVEN,
        conn_options: APIConnectOptions = DEFAULT_API_CONNECT_OPTIONS,
    ) -> RecognizeStream:
        inner = self.wrapped_stt.stream(language=language, conn_options=conn_options)
        return _Stream(self, inner, conn_options)

    async def recognize(
        self,
        buffer: utils.AudioBuffer,
        *,
        language: NotGivenOr[str] = NOT_GIVEN,
        conn_options: APIConnectOptions = DEFAULT_API_CONNECT_OPTIONS,
    ) -> SpeechEvent:
        """Without the base class's retries, as the wrapped STT has its own."""
        return await self._recognize_impl(buffer, language=language, conn_options=conn_options)

    async def aclose(self) -> None:
        self.wrapped_stt.off("metrics_collected", self._pass_on_metrics)
        self.wrapped_stt.off("error", self._pass_on_error)
        await asyncio.gather(*(labeller.close() for labeller in self._labellers))

    async def _recognize_impl(
        self,
        buffer: utils.AudioBuffer,
        *,
        language: NotGivenOr[str] = NOT_GIVEN,
        conn_options: APIConnectOptions,
    ) -> SpeechEvent:
        labeller, frame = self._take_labeller(), rtc.combine_audio_frames(buffer)
        try:
            start, rate, channels = labeller.time, frame.sample_rate, frame.num_channels
            pause = bytes(2 * channels * round(PAUSE * rate))
            await labeller.hear(bytes(frame.data) + pause, rate, channels)
            await labeller.flush()
            event = await self.wrapped_stt.recognize(
                buffer, language=language, conn_options=conn_options
            )
            _label(event, labeller, await labeller.final((start, start + frame.duration)), start)
            return event
        finally:
            self._in_use.remove(labeller)

    def _take_labeller(self) -> Labeller:
        if len(self._in_use) == len(self._labellers):
            self._labellers.append(Labeller(self._new_sender, self._max_delay))
        labeller = next(free for free in self._labellers if free not in self._in_use)
        self._in_use.add(labeller)
        return labeller

    def _pass_on_metrics(self, metrics: object) -> None:
        self.emit("metrics_collected", metrics)

    def _pass_on_error(self, error: STTError) -> None:
        self.emit("error", error)

    def _update_session_keyterms(self, keyterms: list[str]) -> None:
        self.wrapped_stt._update_session_keyterms(keyterms)

    def _push_conversation_item(self, ev: ConversationItemAddedEvent) -> None:
        self.wrapped_stt._push_conversation_item(ev)


class _Stream(RecognizeStream):
    """Retries, errors and metrics are all the inner stream's."""

    def __init__(
        self, stt: DiarizedSTT, inner: RecognizeStream, options: APIConnectOptions
    ) -> None:
        super().__init__(stt=stt, conn_options=dataclasses.replace(options, max_retry=0))
        self._diarized, self._inner = stt, inner
        self._labeller: Labeller | None = None
        # The labeller's time at this stream's first audio, and the STT's.
        self._began = 0.0
        self._offset: float | None = None

    @property
    def start_time_offset(self) -> float:
        return self._inner.start_time_offset

    @start_time_offset.setter
    def start_time_offset(self, value: float) -> None:
        self._inner.start_time_offset = value

    @property
    def context(self) -> Any:
        return self._inner.context

    @context.setter
    def context(self, value: Any) -> None:
        self._inner.context = value

    @property
    def manual_flush(self) -> bool:
        return bool(getattr(self._inner, "manual_flush", False))

    async def aclose(self) -> None:
        await super().aclose()
        await self._inner.aclose()

    async def _run(self) -> None:
        feeding = asyncio.create_task(self._feed())
        try:
            async for event in self._inner:
                if self._labeller:
                    await self._take(self._labeller, event)
                self._event_ch.send_nowait(event)
        finally:
            if self._labeller:
                self._diarized._in_use.remove(self._labeller)
            await utils.aio.cancel_and_wait(feeding)

    @utils.log_exceptions()
    async def _feed(self) -> None:
        async for frame in self._input_ch:
            if isinstance(frame, rtc.AudioFrame):
                # Only now, when the stream that this one replaces has let go of its own.
                if self._labeller is None:
                    self._labeller = self._diarized._take_labeller()
                    self._began = self._labeller.time
                self._inner.push_frame(frame)
                await self._labeller.hear(bytes(frame.data), frame.sample_rate, frame.num_channels)
            else:
                self._inner.flush()
                if self._labeller:
                    await self._labeller.flush()
        self._inner.end_input()

    async def _take(self, labeller: Labeller, event: SpeechEvent) -> None:
        if self._offset is None:
            self._offset = self._inner.start_time_offset
        if event.type == SpeechEventType.START_OF_SPEECH:
            labeller.speech_started()
        elif event.type == SpeechEventType.END_OF_SPEECH:
            await labeller.speech_stopped()
        elif event.alternatives and event.alternatives[0].text.strip():
            best, stretch, shift = event.alternatives[0], None, None
            # Without that capability, times may count from an utterance's start.
            if self._stt.capabilities.aligned_transcript and best.start_time < best.end_time:
                shift = self._began - self._offset
                stretch = best.start_time + shift, best.end_time + shift
            final = event.type == SpeechEventType.FINAL_TRANSCRIPT
            speaker = await labeller.final(stretch) if final else labeller.interim(stretch)
            _label(event, labeller, speaker, shift)

    def _emit_error(self, api_error: Exception, recoverable: bool) -> None:
        pass

    async def _metrics_monitor_task(self, event_aiter: AsyncIterable[SpeechEvent]) -> None:
        async for _ in event_aiter:
            pass


def _label(
    event: SpeechEvent, labeller: Labeller, speaker: str | None, shift: float | None
) -> None:
    """`shift` puts the words' times on the labeller's clock, if they can be put there."""
    for text in event.alternatives if speaker else []:
        text.speaker_id = speaker
        if name := labeller.name_of(speaker):
            text.metadata = {**(text.metadata or {}), "speaker_name": name}
        for word in text.words or []:
            start, end, own = word.start_time, word.end_time, None
            if shift is not None and utils.is_given(start) and utils.is_given(end):
                own = labeller.who(start + shift, end + shift)
            word.speaker_id = own or speaker
