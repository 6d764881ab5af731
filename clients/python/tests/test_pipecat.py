"""The processor in a real pipeline, behind Pipecat's own segmenting STT with scripted texts."""

import asyncio
import signal
from contextlib import asynccontextmanager

import pytest
from harness import DIANE, PATIENCE, SECOND, SHEILA, call, until

pytest.importorskip("pipecat", reason="Pipecat needs Python 3.11")

from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.services.stt_service import SegmentedSTTService
from pipecat.workers.runner import WorkerRunner

from diarized.pipecat import DiarizedProcessor


class Scripted(SegmentedSTTService):
    async def run_stt(self, audio):
        yield text("Hello.")


class Call(FrameProcessor):
    """The end of a running pipeline, from which a test plays into its start."""

    def __init__(self):
        super().__init__()
        self.texts, self.heard = asyncio.Queue(), b""

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if isinstance(frame, frames.InputAudioRawFrame):
            self.heard += frame.audio
        elif isinstance(frame, frames.TextFrame):
            self.texts.put_nowait(frame)
        await self.push_frame(frame, direction)

    async def play(self, samples):
        heard, step = self.heard + samples, SECOND // 50
        for n in range(0, len(samples), step):
            await self.worker.queue_frame(frames.InputAudioRawFrame(samples[n:][:step], 16_000, 1))
        await until(lambda: self.heard == heard)

    async def utter(self, samples):
        await self.worker.queue_frame(frames.VADUserStartedSpeakingFrame())
        await self.play(samples)
        await self.worker.queue_frame(frames.VADUserStoppedSpeakingFrame())

    async def transcribe(self, frame):
        await self.worker.queue_frame(frame)
        return await self.texts.get()


@asynccontextmanager
async def running(*processors):
    end, runner = Call(), WorkerRunner(handle_sigint=False)
    end.worker = PipelineWorker(Pipeline([*processors, end]), enable_rtvi=False)
    await runner.add_workers(end.worker)
    run = asyncio.create_task(runner.run())
    try:
        await end.play(bytes(SECOND // 50))
        yield end
    finally:
        await end.worker.queue_frame(frames.EndFrame())
        await run


def text(words, kind=frames.TranscriptionFrame):
    return kind(words, "caller", "")


async def test_each_utterance_gets_its_speaker(daemon):
    speakers = DiarizedProcessor("pipecat", url=daemon.url, max_delay=PATIENCE)
    async with running(Scripted(), speakers) as pipeline:
        await until(lambda: speakers.sender.connected)
        for samples, speaker in (DIANE, "S1"), (SHEILA, "S2"), (call(12.5, 14.2), "S1"):
            await pipeline.utter(samples)
            frame = await pipeline.texts.get()
            assert frame.metadata == {"speaker": speaker, "speaker_name": None}
            assert (frame.text, frame.user_id, frame.interruptible) == ("Hello.", "caller", True)
            if hasattr(frames, "TranscriptionSpeaker"):
                assert frame.speaker == frames.TranscriptionSpeaker(speaker, int(speaker[1]))
    report = daemon.get("/pipecat")
    assert (report["state"], report["received"]) == ("ended", 9.22)


async def test_late_and_interim_texts_and_names(daemon):
    options = dict(url=daemon.url, max_delay=PATIENCE, text_format="{speaker}: {text}")
    speakers = DiarizedProcessor("late", **options)
    async with running(speakers) as pipeline:
        await until(lambda: speakers.sender.connected)
        await pipeline.utter(DIANE[:SECOND])
        await until(lambda: speakers.sender.timeline.labelled > 0.95)
        await speakers.sender.name("S1", "Diane")
        assert (await pipeline.transcribe(text("{One}"))).text == "Diane: {One}"

        await pipeline.utter(DIANE[SECOND:])
        await until(lambda: speakers.sender.timeline.labelled > 3.45)
        # The next speaker has talked for longer when the text of that comes.
        await pipeline.worker.queue_frame(frames.VADUserStartedSpeakingFrame())
        await pipeline.play(SHEILA)
        await until(lambda: speakers.sender.timeline.labelled >= 7)
        late = text("Two.")
        late.finalized = True
        found = [
            (await pipeline.transcribe(frame)).text
            for frame in (late, text("Th", frames.InterimTranscriptionFrame), text("3"), text("4"))
        ]
    assert found == ["Diane: Two.", "S2: Th", "S2: 3", "S2: 4"]


@pytest.mark.parametrize("trouble", ["away", "refusing"])
async def test_without_a_daemon_texts_pass_as_they_are_at_once(daemon, no_daemon, trouble):
    options = dict(url=no_daemon) if trouble == "away" else dict(url=daemon.url, latency=99)
    options.update(max_delay=10 * PATIENCE, text_format="{speaker}: {text}")
    async with running(Scripted(), DiarizedProcessor(**options)) as pipeline:
        await pipeline.utter(DIANE)
        frame = await pipeline.texts.get()
    assert (frame.text, frame.metadata) == ("Hello.", {})


async def test_a_frozen_daemon_and_an_interruption_lose_no_text(own_daemon):
    daemon = own_daemon()
    speakers, sent = DiarizedProcessor(url=daemon.url, max_delay=1), [text("One."), text("Two.")]
    arrived = asyncio.Event()
    speakers.add_event_handler("on_before_process_frame", lambda _, f: f in sent and arrived.set())
    async with running(speakers) as pipeline:
        await until(lambda: speakers.sender.connected)
        daemon.process.send_signal(signal.SIGSTOP)
        await pipeline.play(DIANE)
        for frame in sent:
            await speakers.queue_frame(frame)
        await arrived.wait()
        await speakers.queue_frame(frames.InterruptionFrame())
        assert [await pipeline.texts.get() for _ in sent] == sent
    assert not sent[0].metadata
