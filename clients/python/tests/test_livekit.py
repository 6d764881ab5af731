"""The wrapper in a real agent session, around STTs with scripted texts."""

import asyncio

import pytest
from harness import DIANE, PATIENCE, SECOND, SHEILA, call, until
from livekit import rtc
from livekit.agents import Agent, AgentSession, APIConnectionError, APIConnectOptions, stt
from livekit.agents.types import TimedString
from livekit.agents.voice.io import AudioInput

from diarized.livekit import DiarizedSTT

Type = stt.SpeechEventType


class Scripted(stt.STT):
    """Its streams say what the test puts in `script`, and count the seconds that they hear."""

    def __init__(self, **capabilities):
        capabilities = {"streaming": True, "interim_results": True, **capabilities}
        super().__init__(capabilities=stt.STTCapabilities(**capabilities))
        self.script, self.heard, self.streams = asyncio.Queue(), 0, 0

    def say(self, kind, text="", **fields):
        texts = [stt.SpeechData("en", text, **fields)] if text else []
        self.script.put_nowait(stt.SpeechEvent(kind, alternatives=texts))

    def stream(self, *, language=None, conn_options):
        self.streams += 1
        return ScriptedStream(stt=self, conn_options=conn_options)

    async def _recognize_impl(self, buffer, **_):
        return await self.script.get()


class ScriptedStream(stt.RecognizeStream):
    async def _run(self):
        async def hear():
            async for frame in self._input_ch:
                self._stt.heard += frame.duration if isinstance(frame, rtc.AudioFrame) else 0
            self._stt.script.put_nowait(self)

        hearing = asyncio.create_task(hear())
        try:
            while (event := await self._stt.script.get()) is not self:
                if isinstance(event, Exception):
                    raise event
                if isinstance(event, stt.SpeechEvent):
                    self._event_ch.send_nowait(event)
        finally:
            hearing.cancel()


class Microphone(AudioInput):
    def __init__(self):
        super().__init__(label="microphone")
        self.frames = asyncio.Queue()

    async def __anext__(self):
        return await self.frames.get()


def frame(samples):
    return rtc.AudioFrame(samples, 16_000, 1, len(samples) // 2)


async def play(push, samples, inner):
    heard = inner.heard + len(samples) / SECOND
    for start in range(0, len(samples), SECOND // 10):
        push(frame(samples[start : start + SECOND // 10]))
    await until(lambda: inner.heard > heard - 0.001)


async def test_an_agent_sessions_transcripts_have_speakers_that_outlast_the_stts_stream(daemon):
    inner, microphone, finals = Scripted(), Microphone(), asyncio.Queue()
    async with DiarizedSTT(inner, "livekit", url=daemon.url, max_delay=PATIENCE) as speakers:
        session = AgentSession(stt=speakers, vad=None, turn_handling={"turn_detection": "manual"})
        session.input.audio = microphone
        session.on("user_input_transcribed", lambda text: text.is_final and finals.put_nowait(text))
        await session.start(Agent(instructions=""))

        async def speaker_of(samples):
            await play(microphone.frames.put_nowait, samples, inner)
            await until(lambda: speakers.sender.connected)
            inner.say(Type.FINAL_TRANSCRIPT, "Hello.")
            return (await finals.get()).speaker_id

        assert await speaker_of(DIANE) == "S1"
        session.clear_user_turn()
        await until(lambda: inner.streams == 2)
        assert [await speaker_of(SHEILA), await speaker_of(call(12.5, 14.2))] == ["S2", "S1"]
        await session.aclose()
    report = daemon.get("/livekit")
    assert (report["state"], report["received"]) == ("ended", 9.2)


async def test_timed_words_get_their_own_speakers_in_a_later_stream(daemon):
    inner = Scripted(aligned_transcript="word")
    async with DiarizedSTT(inner, "timed", url=daemon.url, max_delay=PATIENCE) as speakers:
        assert speakers.capabilities.diarization and not inner.capabilities.diarization
        async with speakers.stream() as stream:
            await play(stream.push_frame, bytes(20 * SECOND), inner)
            await until(lambda: speakers.sender.connected)
        async with speakers.stream() as stream:
            stream.start_time_offset = 100
            await play(stream.push_frame, DIANE + SHEILA, inner)
            words = [TimedString("a", 102.5, 103), TimedString("b", 105, 107), TimedString("c")]
            inner.say(Type.FINAL_TRANSCRIPT, "a b c", start_time=102.5, end_time=107.5, words=words)
            [final] = (await anext(stream)).alternatives
            assert final.speaker_id == "S2"
            assert [word.speaker_id for word in final.words] == ["S1", "S2", "S2"]

            await speakers.sender.name("S1", "Diane")
            inner.say(Type.INTERIM_TRANSCRIPT, "a", start_time=101, end_time=102)
            stream.end_input()
            [[interim]] = [event.alternatives async for event in stream]
            assert (interim.speaker_id, interim.metadata) == ("S1", {"speaker_name": "Diane"})


async def test_an_stt_that_does_not_stream_gets_speakers_for_each_buffer(daemon):
    inner, found, metrics = Scripted(streaming=False), [], []
    async with DiarizedSTT(inner, url=daemon.url, max_delay=PATIENCE) as speakers:
        speakers.on("metrics_collected", metrics.append)
        for samples in DIANE, SHEILA:
            recognising = asyncio.create_task(speakers.recognize(frame(samples)))
            await until(lambda: speakers.sender and speakers.sender.connected)
            inner.say(Type.FINAL_TRANSCRIPT, "Hello.")
            found.append((await recognising).alternatives[0].speaker_id)
    assert found == ["S1", "S2"] and len(metrics) == 2


async def test_two_participants_at_once_have_a_stream_each(daemon):
    inner, ids = Scripted(), ["room", "room-2"]
    async with DiarizedSTT(inner, "room", url=daemon.url) as speakers:
        async with speakers.stream() as one, speakers.stream() as other:
            await play(one.push_frame, bytes(SECOND), inner)
            await play(other.push_frame, bytes(2 * SECOND), inner)
            await until(lambda: [daemon.get(f"/{id}").get("received") for id in ids] == [1, 2])


async def test_without_a_daemon_texts_pass_and_the_stts_own_errors_come_once(no_daemon):
    inner, errors = Scripted(), []
    async with DiarizedSTT(inner, url=no_daemon, max_delay=10 * PATIENCE) as speakers:
        speakers.on("error", lambda error: errors.append(error.recoverable))
        async with speakers.stream(conn_options=APIConnectOptions(max_retry=1)) as stream:
            await play(stream.push_frame, DIANE, inner)
            inner.script.put_nowait(APIConnectionError())
            inner.say(Type.FINAL_TRANSCRIPT, "Hello.")
            [final] = (await anext(stream)).alternatives
            assert (final.text, final.speaker_id) == ("Hello.", None)
            inner.script.put_nowait(APIConnectionError(retryable=False))
            with pytest.raises(APIConnectionError):
                await anext(stream)
    assert errors == [True, False]
