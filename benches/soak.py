"""A soak: many streams come and go while a day of talk is uploaded through one more.

    python benches/soak.py target/release/diarized talk.wav -- --device cuda

It starts the daemon itself, with the flags after `--`, and prints host memory, device memory and
time per hop as they go. It fails if a stream goes wrong, or if one of those figures is not flat.
Needs aiohttp and psutil, and on a GPU nvidia-ml-py.
"""

import argparse
import asyncio
import itertools
import json
import math
import multiprocessing
import random
import re
import statistics
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import aiohttp
import psutil
from common import DIRECT, serving
from sending import HOP, SECOND, read_talk, read_to

STREAMS_A_PROCESS = 250
LIFE_SECONDS = (4, 16)
RETURN_SECONDS = 3
WAYS_TO_GO = ["end", "end", "drop and return", "drop", "delete"]
# The last quarter may exceed the second by this factor and this amount.
FLAT = {"host_mib": (1.10, 8), "device_mib": (1.0, 2), "engine_us": (1.25, 0), "track_us": (1.5, 0)}


async def meeting(
    http: aiohttp.ClientSession, url: str, talk: bytes, hops: int, first: int, way: str
) -> None:
    """One stream in real time, with a subscriber that must see it end as it should."""
    async with http.ws_connect(f"{url}/events") as subscriber:
        sender = await http.ws_connect(f"{url}/audio")
        await read_to(sender, "snapshot")
        ended = asyncio.ensure_future(read_to(subscriber, "ended"))
        began, hop, has_dropped = time.monotonic(), 0, False
        while hop < hops:
            await asyncio.sleep(began + (hop + 1) / 2 - time.monotonic())
            start = (first + hop) * HOP % len(talk)
            await sender.send_bytes(talk[start : start + HOP])
            hop += 1
            if way == "drop and return" and hop == hops // 2 and not has_dropped:
                await sender.close()
                sender = await http.ws_connect(f"{url}/audio?resume=true")
                hop, has_dropped = round((await read_to(sender, "snapshot"))["received"] * 2), True
        if way == "delete":
            await http.delete(url, raise_for_status=True)
        elif way != "drop":
            await sender.send_json({"type": "end"})
            await read_to(sender, "ended")
        await sender.close()
        event = await ended
    reason = {"drop": "timeout", "delete": "deleted"}.get(way, "end")
    if event["reason"] != reason or (way != "delete" and event["time"] != hops / 2):
        raise RuntimeError(f"after {way}, it ended at the wrong time or for the wrong reason")


def come_and_go(base: str, talk: bytes, places: range, stop: Path) -> Counter[str]:
    """Keeps a stream in each place until `stop` exists, and counts how they went."""
    outcomes: Counter[str] = Counter()

    async def keep(http: aiohttp.ClientSession, place: int) -> None:
        dice = random.Random(place)
        await asyncio.sleep(dice.uniform(0, LIFE_SECONDS[0]))
        for count in itertools.takewhile(lambda _: not stop.exists(), itertools.count()):
            hops, way = 2 * dice.randint(*LIFE_SECONDS), dice.choice(WAYS_TO_GO)
            url, first = f"{base}/v1/streams/m{place}-{count}", dice.randrange(len(talk) // HOP)
            try:
                await asyncio.wait_for(meeting(http, url, talk, hops, first, way), hops / 2 + 30)
                outcomes[way] += 1
            except (RuntimeError, aiohttp.ClientError, asyncio.TimeoutError) as error:
                outcomes[f"failed: {error!r}"] += 1
                await asyncio.sleep(1)

    async def keep_all() -> None:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
            await asyncio.gather(*(keep(http, place) for place in places))

    asyncio.run(keep_all())
    return outcomes


def long_stream(base: str, talk: bytes, seconds: int, stop: Path) -> dict[str, Any]:
    """Sends `talk` round and round, and returns the stream's `ended`."""

    async def upload() -> dict[str, Any]:
        url = f"{base}/v1/streams/long/audio"
        async with aiohttp.ClientSession() as http, http.ws_connect(url, max_msg_size=0) as socket:
            ended = asyncio.ensure_future(read_to(socket, "ended"))
            left, start = seconds * SECOND, 0
            while left > 0 and not stop.exists():
                frame = talk[start : start + min(left, 8 * SECOND)]
                await socket.send_bytes(frame)
                await asyncio.sleep(0)
                left, start = left - len(frame), (start + len(frame)) % len(talk)
            await socket.send_json({"type": "end"})
            return await ended

    return asyncio.run(upload())


def get(url: str) -> str:
    with DIRECT.open(url) as reply:
        return str(reply.read().decode())


def device_memory(device: str) -> Callable[[], float]:
    """MiB in use on the whole GPU: in a container, the driver does not say by which process."""
    if device == "cpu":
        return lambda: 0.0
    import pynvml

    pynvml.nvmlInit()
    gpu = pynvml.nvmlDeviceGetHandleByIndex(int(device.removeprefix("cuda:")))
    return lambda: float(pynvml.nvmlDeviceGetMemoryInfo(gpu).used / 2**20)


def long_hours(base: str) -> float:
    """NaN before the long stream begins, and once other ended streams have pushed it out."""
    try:
        return float(json.loads(get(f"{base}/v1/streams/long"))["labelled"] / 3_600)
    except urllib.error.HTTPError:
        return math.nan


def readings(base: str, pid: int, every: float) -> Iterator[dict[str, float]]:
    """Levels now, and means since the reading before."""

    def metrics() -> dict[str, float]:
        lines = re.findall(r"^diarized_(\S+) (\S+)$", get(f"{base}/metrics"), re.MULTILINE)
        return {name: float(value) for name, value in lines}

    on_device = device_memory(json.loads(get(f"{base}/v1/status"))["engine"]["device"])
    process, began, before = psutil.Process(pid), time.monotonic(), metrics()
    last = began
    while True:
        time.sleep(every)
        now = metrics()
        passed, last = time.monotonic() - last, time.monotonic()
        grown = {name: value - before.get(name, 0) for name, value in now.items()}
        hops, before = max(grown["hops_total"], 1), now
        segment, embed, track = (
            grown[f'stage_seconds_sum{{stage="{stage}"}}']
            for stage in ("segment", "embed", "track")
        )
        delay, save = (
            grown[f"{name}_seconds_sum"] / max(grown[f"{name}_seconds_count"], 1)
            for name in ("hop_delay", "save")
        )
        yield {
            "seconds": time.monotonic() - began,
            "long_hours": long_hours(base),
            "streams": now['streams{state="live"}'] + now['streams{state="waiting"}'],
            "hops_a_s": grown["hops_total"] / passed,
            "host_mib": process.memory_info().rss / 2**20,
            "device_mib": on_device(),
            "engine_us": (segment + embed) / hops * 1e6,
            "track_us": track / hops * 1e6,
            "delay_ms": delay * 1e3,
            "save_ms": save * 1e3,
        }


def is_flat(rows: list[dict[str, float]]) -> bool:
    """Compares medians. The first quarter is left out, as streams and caches fill up in it."""
    quarter, flat = len(rows) // 4, True
    if quarter == 0:
        print("too short a run to tell whether it is flat")
        return False
    for name, (factor, amount) in FLAT.items():
        early, late = (
            statistics.median(row[name] for row in part)
            for part in (rows[quarter : 2 * quarter], rows[-quarter:])
        )
        flat &= (level := late <= early * factor + amount)
        verdict = "flat" if level else "GROWS"
        print(f"{name}: {early:.1f} in the second quarter, {late:.1f} in the last: {verdict}")
    return flat


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("diarized", type=Path, help="the binary")
    parser.add_argument("talk", type=Path, nargs="+", help="WAV files: 16-bit mono at 16 kHz")
    parser.add_argument("--streams", type=int, default=1_000, help="how many at a time")
    parser.add_argument("--hours", type=float, default=24, help="of talk in the long stream")
    parser.add_argument("--every", type=float, default=5, help="seconds between readings")
    parser.add_argument("--at-most", type=float, default=3_600, help="seconds after which to stop")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args = parser.parse_args(sys.argv[1:split], argparse.Namespace(flags=sys.argv[split + 1 :]))
    talk, seconds = read_talk(args.talk), round(args.hours * 3_600)
    workers = -(-args.streams // STREAMS_A_PROCESS)
    limits = f"streams = {args.streams + 1}\nreturn_seconds = {RETURN_SECONDS}"
    config = f"[limits]\n{limits}\nrefuse_when_busy = false\n"

    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(workers + 1, multiprocessing.get_context("spawn")) as pool,
        serving(args.diarized, config, args.flags) as (address, pid),
    ):
        base = f"http://{address}"
        stop, rows = Path(folder, "stop"), list[dict[str, float]]()
        places = [range(first, args.streams, workers) for first in range(workers)]
        crowds = [pool.submit(come_and_go, base, talk, part, stop) for part in places]
        long = pool.submit(long_stream, base, talk, seconds, stop)
        try:
            for row in readings(base, pid, args.every):
                if not rows:
                    print(*(f"{name:>11}" for name in row))
                print(*(f"{value:11.2f}" for value in row.values()), flush=True)
                if long.done() or row["seconds"] >= args.at_most:
                    break
                if row["hops_a_s"] > 0:
                    rows.append(row)
        finally:
            stop.touch()
        labelled, outcomes = (
            long.result()["time"],
            sum((c.result() for c in crowds), Counter[str]()),
        )

    print(f"the long stream: {labelled / 3_600:.2f} of {args.hours:g} hours labelled")
    print(f"{outcomes.total()} others came and went: {dict(outcomes)}")
    whole = labelled == seconds or row["seconds"] >= args.at_most
    return 0 if is_flat(rows) and whole and set(outcomes) <= set(WAYS_TO_GO) else 1


if __name__ == "__main__":
    sys.exit(main())
