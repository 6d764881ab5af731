import json

import pytest
from harness import DIANE, SHEILA

from diarized import Refused, Sender, Stream

WORDS = [{"word": "Hello.", "start": 0, "end": 1}, {"word": "Grüß dich.", "start": 4, "end": 5}]


async def test_words_names_and_corrections_while_a_stream_lasts_and_after(own_daemon):
    daemon = own_daemon()

    async def lines(stream, words=WORDS):
        transcript = await stream.words(words, offset=1, wait=60, keep=True)
        assert stream.timeline.turns() == daemon.turns("asked")
        assert (await stream.transcript())["lines"] == transcript["lines"]
        return [(line["name"] or line["speaker"], line["text"]) for line in transcript["lines"]]

    async with Sender("asked", url=daemon.url, transcript=True) as sender:
        await sender.send(DIANE + SHEILA)
        await sender.flush()
        await sender.name("S1", "Diane")
        assert sender.timeline.names == {"S1": "Diane"}
        for words in WORDS, json.dumps(WORDS, ensure_ascii=False), json.dumps(WORDS).encode():
            assert await lines(sender, words) == [("Diane", "Hello."), ("S2", "Grüß dich.")]
        assert await sender.move(0, 7, "new", instead_of="S1") == "S3"
        assert await lines(sender) == [("S3", "Hello."), ("S2", "Grüß dich.")]

    assert [line["speaker"] for line in sender.timeline.lines] == ["S3", "S2"]
    await sender.merge("S3", into="S2")
    await sender.name("S2", "Sheila", remember=True)
    assert await lines(sender) == [("Sheila", "Hello. Grüß dich.")]
    await sender.name("S2", None)
    assert "S2" not in sender.timeline.names
    assert [(line["speaker"], line["name"]) for line in sender.timeline.lines] == [("S2", None)]
    assert [word["word"] for word in (await sender.transcript(3))["words"]] == ["Grüß dich."]

    unopened = Stream("asked", url=daemon.url)
    with pytest.raises(ValueError, match="an id such as S1"):
        await unopened.name("../../voices", "Diane")
    with pytest.raises(Refused, match="bad_request"):
        await unopened.words({"text": "no times"})
    await unopened.delete()
    with pytest.raises(Refused, match="not_found"):
        await unopened.words(WORDS)
