"""Drives the daemon with OpenAI's package, and holds each reply to its types: PART CALL"""

import base64
import io
import json
import os
import sys
import wave

import httpx2
import openai
import pytest
from openai.types import audio
from pydantic import TypeAdapter

transcriptions = openai.OpenAI(api_key="the-token", max_retries=0).audio.transcriptions
MODEL = "gpt-4o-transcribe-diarize"


def clip(start, end):
    with wave.open(sys.argv[2]) as call, wave.open(file := io.BytesIO(), "wb") as part:
        part.setparams(call.getparams())
        call.setpos(int(start * 16_000))
        part.writeframes(call.readframes(int((end - start) * 16_000)))
    return file.getvalue()


def data_url(file):
    return f"data:audio/wav;base64,{base64.b64encode(file).decode()}"


BOTH, DIANE = clip(11, 18), clip(11, 12.5)


def ask(file, schema=None, **fields):
    """The package takes what it is given on trust, so its types check the raw reply."""
    reply = transcriptions.with_raw_response.create(model=MODEL, file=("a.wav", file), **fields)
    if schema:
        schema.model_validate_json(reply.text, strict=True)
    return reply.parse()


def events(file, **fields):
    stream = transcriptions.create(model=MODEL, file=("a.wav", file), stream=True, **fields)
    schema = TypeAdapter(audio.TranscriptionStreamEvent)
    return [schema.validate_json(json.dumps(event.to_dict()), strict=True) for event in stream]


def refused(kind, param, cause, file=DIANE, **fields):
    with pytest.raises(kind, match=cause) as caught:
        ask(file, **fields)
    assert caught.value.param == param and caught.value.type and caught.value.code, caught.value


def works():
    diarized = {"response_format": "diarized_json", "chunking_strategy": "auto"}
    # Sheila's reference is as short as OpenAI allows, and from another part of the call.
    known = {"known_speaker_names": ["agent"], "known_speaker_references": [data_url(clip(22, 24))]}
    reply = ask(BOTH, audio.TranscriptionDiarized, **diarized, **known)
    assert [segment.speaker for segment in reply.segments] == ["A", "agent"], reply
    assert reply.text == " ".join(segment.text for segment in reply.segments)
    assert reply.duration == 7 and reply.segments[0].end < 3.8 and reply.segments[1].start > 3.2

    *parts, done = events(BOTH, **diarized)
    deltas, segments = parts[::2], parts[1::2]
    assert [segment.speaker for segment in segments] == ["A", "B"], parts
    assert [delta.segment_id for delta in deltas] == [segment.id for segment in segments]
    assert done.type == "transcript.text.done" and done.text == "".join(d.delta for d in deltas)
    assert [event.type[16:] for event in events(DIANE)] == ["delta", "done"]

    assert ask(DIANE, audio.Transcription).text.startswith("Clip")
    assert ask(clip(0, 1), audio.TranscriptionDiarized, **diarized).segments == []
    assert ask(DIANE, response_format="text").startswith("Clip")
    assert "\nA: Clip" in ask(DIANE, response_format="srt")
    assert ask(DIANE, response_format="vtt").startswith("WEBVTT")
    fields = {"timestamp_granularities": ["word"], "language": "de", "prompt": "Diane\r\n--"}
    reply = ask(DIANE, audio.TranscriptionVerbose, response_format="verbose_json", **fields)
    assert (reply.language, reply.words[0].word, reply.words[0].speaker) == ("de", "Clip", "A")

    refused(openai.BadRequestError, "response_format", "diarized_json", response_format="xml")
    refused(openai.BadRequestError, None, "goes in the form", extra_query={"num_speakers": 2})
    assert "it ends" in ask(clip(0, 2)[:9_000]).warnings[0]["message"]
    as_files = {"file": clip(0, 1), "model": MODEL.encode(), "response_format": b"vtt"}
    url = f"{os.environ['OPENAI_BASE_URL']}/audio/transcriptions?token=the-token"
    assert httpx2.post(url, files=as_files).text == "WEBVTT\n\n"
    refused(openai.BadRequestError, "file", None, file=b"This is no recording.")
    known["known_speaker_references"] = [data_url(clip(0, 2))]
    refused(openai.UnprocessableEntityError, "known_speaker_references", "agent", **known)
    refused(openai.AuthenticationError, None, "token", extra_headers={"Authorization": "Bearer a"})
    as_daemon = {"User-Agent": "diarized/1"}
    refused(openai.BadRequestError, None, "this is diarized", extra_headers=as_daemon)


def fails():
    for stream in False, True:
        refused(openai.InternalServerError, None, "not transcribed.*403", stream=stream)


{"works": works, "fails": fails}[sys.argv[1]]()
