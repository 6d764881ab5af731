import asyncio
import math
import pickle

import numpy as np
import pytest
from harness import DIANE, PATIENCE, SECOND, SHEILA

from diarized import Error, Refused, Sender, Stream, Timeline, Unreachable, blocking, stream


async def test_the_sender_a_follower_and_the_events_all_have_the_daemons_turns(daemon):
    follower = Stream("all", url=daemon.url)
    following = asyncio.create_task(follower.open())
    async with Sender("all", url=daemon.url) as sender:
        await following
        events, followed = sender.events(), follower.events()
        await sender.send(DIANE)
        # A frame may end inside a sample.
        sender.push(SHEILA[:1001])
        sender.push(SHEILA[1001:])
        assert await sender.who(0.5, 3, wait=PATIENCE) == "S1"
        assert await sender.who(60, 61, wait=0.01) is None

    assert (sender.ended, sender.time, sender.timeline.labelled) == ("end", 7.5, 7.5)
    assert await sender.who(4, 60, wait=PATIENCE) == "S2"
    for source in events, followed:
        replayed = Timeline()
        async for event in source:
            replayed.apply(event)
        assert event["type"] == "ended" and replayed.turns() == daemon.turns("all")
    assert sender.timeline.turns() == follower.timeline.turns() == daemon.turns("all")
    with pytest.raises(Error, match="has ended"):
        sender.push(DIANE)


async def test_flush_labels_the_last_words_and_the_stream_goes_on(daemon):
    async with Sender("flush", url=daemon.url) as sender:
        for start in 0, 1.3:
            sender.push(DIANE[round(start * SECOND) :][: round(1.3 * SECOND)])
            await sender.flush()
            assert sender.timeline.who(start + 1.1, start + 1.3) == "S1"


async def test_arrays_options_and_skips_longer_than_the_daemon_takes(daemon):
    stereo = np.repeat(np.frombuffer(DIANE[: 2 * SECOND], "<i2")[::2, None], 2, axis=1)
    options = dict(encoding="f32le", sample_rate=8000, channels=2, latency=2, max_speakers=None)
    days = 8 * 86_400
    async with Sender("arrays", url=daemon.url, **options) as sender:
        for misread, cause in (stereo, "array of type 'f'"), (stereo.T.astype("f"), "shape"):
            with pytest.raises(ValueError, match=cause):
                sender.push(misread)
        sender.skip(days)
        await sender.send(np.asfortranarray(stereo / 32768, "f"))
    assert sender.timeline.who(days + 1, days + 1) == "S1"
    report = daemon.get("/arrays")
    assert (report["received"], report["options"]["latency"]) == (days + 2, 2)


async def test_a_recording_longer_than_what_is_kept_loses_nothing(daemon):
    async with Sender("long", url=daemon.url, keep=60) as sender:
        await sender.send(DIANE[: 2 * SECOND] + bytes(200 * SECOND))
    assert sender.timeline.who(0, 2) == "S1" and daemon.get("/long")["received"] == 202


async def test_unread_events_become_a_snapshot(daemon, monkeypatch):
    monkeypatch.setattr(stream, "MAX_UNREAD", 2)
    async with Sender("unread", url=daemon.url) as sender:
        events = sender.events()
        await sender.send(DIANE[: 2 * SECOND])
    snapshot, ended = [event async for event in events]
    assert snapshot["turns"] == daemon.get("/unread/turns")["turns"] != []
    assert ended["type"] == "ended"


async def test_an_exception_leaves_the_stream_to_the_next_sender(daemon):
    with pytest.raises(KeyError):
        async with Sender("left", url=daemon.url) as sender:
            sender.skip(10)
            await sender.who(0, 9, wait=PATIENCE)
            with pytest.raises(Refused, match="stream_busy"):
                await Sender("left", url=daemon.url).open()
            raise KeyError
    while daemon.get("/left")["state"] != "waiting":
        await asyncio.sleep(0.01)
    async with Sender("left", url=daemon.url) as sender:
        await sender.send(DIANE[: 2 * SECOND])
    assert (sender.origin, sender.time, sender.timeline.who(11, 12)) == (10, 12, "S1")


async def test_refusals_name_their_cause(daemon, no_daemon):
    with pytest.raises(Unreachable, match=no_daemon):
        await Sender("a", url=no_daemon).open()
    with pytest.raises(Refused, match="latncy") as refusal:
        await Sender("a", url=daemon.url, latncy=1).open()
    assert pickle.loads(pickle.dumps(refusal.value)).code == "bad_request"
    with pytest.raises(Refused, match="not_raw_audio"):
        async with Sender("wav", url=daemon.url) as sender:
            await sender.send(b"RIFF\xff\xff\xff\xffWAVEfmt " + DIANE)
    with pytest.raises(Error, match="not open"):
        Sender("a").push(DIANE)
    for bad in [
        dict(id="a/../b"),
        dict(id="a", url="ftp://127.0.0.1:7007"),
        dict(id="a", token="two\nlines"),
        dict(id="a", encoding="webm"),
        dict(id="a", sample_rate=0),
        dict(id="a", keep=math.nan),
    ]:
        with pytest.raises(ValueError):
            Sender(**bad)


async def test_the_token_is_given_or_taken_from_the_environment(own_daemon, monkeypatch):
    token = "0123456789abcdef+/="
    url = own_daemon(DIARIZED_TOKEN=token).url
    for without in Sender("a", url=url).open, Stream("a", url=url).delete:
        with pytest.raises(Refused, match="unauthorized"):
            await without()
    async with Sender("a", url=url, token=f"{token}\n"):
        pass
    monkeypatch.setenv("DIARIZED_TOKEN", token)
    await Stream("a", url=url).delete()


def test_the_blocking_form_has_all_and_does_the_same(daemon):
    for asynchronous, form in (Stream, blocking.Stream), (Sender, blocking.Sender):
        assert {name for name in dir(asynchronous("a")) if name[0] != "_"} <= set(dir(form))
    with blocking.Sender("blocking", url=daemon.url) as sender:
        events, before = sender.events(), sender.timeline
        sender.send(DIANE)
        assert sender.who(0, 2, wait=PATIENCE) == "S1"
        sender.name("S1", "Diane")
        with pytest.raises(Refused, match="not_found"):
            sender.name("S9", "Nobody")
    assert (before.turns(), sender.timeline.turns()) == ([], daemon.turns("blocking"))
    assert [event["name"] for event in events if event["type"] == "name"] == ["Diane"]
    assert (sender.ended, sender.time) == ("end", 3.5)
