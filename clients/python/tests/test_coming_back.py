import asyncio
import signal

import pytest
from harness import DIANE, PATIENCE, SECOND, SHEILA, Relay, until

from diarized import Sender, Stream, Unreachable


async def test_cut_connections_change_no_label(daemon):
    async with Relay(daemon, limit=50_001) as relay:
        for name, url in ("whole", daemon.url), ("cut", relay.url):
            async with Sender(name, url=url) as sender:
                await sender.send(DIANE[: 2 * SECOND])
                sender.skip(1.25)
                await sender.send(SHEILA[: 2 * SECOND])
    assert relay.cuts >= 2 and daemon.get("/cut")["received"] == 5.25
    assert sender.timeline.turns() == daemon.turns("whole") != []


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
async def test_speakers_names_and_audio_outlast_a_restart(own_daemon, how):
    daemon = own_daemon()
    async with Sender("a", url=daemon.url) as sender, Stream("a", url=daemon.url) as follower:
        await sender.send(DIANE)
        await sender.name(await sender.who(0, 2.5, wait=PATIENCE), "Diane")
        await asyncio.to_thread(daemon.stop, how)
        sender.push(SHEILA)
        words = [{"word": "Hi", "start": 1, "end": 2}]
        asking = asyncio.create_task(sender.words(words, wait=60))
        await until(lambda: not sender.connected)
        await asyncio.to_thread(daemon.start)
        assert (await asking)["lines"][0]["name"] == "Diane"
        await sender.end()
        await until(lambda: follower.ended)
    assert [sender.timeline.who(0, 3.5), sender.timeline.who(4, 7.5)] == ["S1", "S2"]
    assert sender.timeline.turns() == follower.timeline.turns() == daemon.turns("a")
    assert daemon.get("/a")["received"] == 7.5


async def test_a_stream_that_the_daemon_lost_begins_again_on_the_same_clock(own_daemon, caplog):
    daemon = own_daemon("state.save_streams = false")
    async with Sender("a", url=daemon.url, keep=60) as sender:
        daemon.stop()
        # The first of these is too old to be kept.
        sender.push(SHEILA + bytes(96 * SECOND) + DIANE[: 2 * SECOND])
        daemon.start()
    assert "start afresh" in caplog.text and daemon.get("/a")["received"] == 102
    assert [sender.timeline.who(0, 99), sender.timeline.who(100, 102)] == [None, "S1"]


async def test_a_stream_that_timed_out_keeps_its_labels_until_there_is_more(own_daemon):
    daemon = own_daemon("limits.idle_seconds = 2")
    for name, more in ("done", b""), ("resumed", SHEILA[: 2 * SECOND]):
        async with Sender(name, url=daemon.url) as sender:
            await sender.send(DIANE[: 2 * SECOND])
            await until(lambda: not sender.connected)
            assert await sender.who(0, 2) == "S1"
            assert (await sender.words([{"word": "Hi", "start": 1, "end": 2}]))["ended"]
            await sender.send(more)
    assert daemon.turns("done")[0].start < 1 and daemon.turns("resumed")[0].start > 1.5
    assert daemon.get("/resumed")["received"] == 4


async def test_a_daemon_that_stays_away_past_the_patience_is_an_error(no_daemon):
    sender = Sender("a", url=no_daemon, patience=0.1)
    await sender.open(wait=False)
    events = sender.events()
    for waits in sender.send(DIANE), sender.end(), sender.words([]):
        with pytest.raises(Unreachable):
            await waits
    with pytest.raises(Unreachable):
        [event async for event in events]
