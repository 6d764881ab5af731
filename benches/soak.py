"""A soak: streams come and go over sockets that are cut, on a daemon that is killed.

    python benches/soak.py target/release/diarized talk.wav -- --device cuda
    python benches/soak.py target/release/diarized talk.wav --streams 4 --hours 0 \\
        --at-most 7200 --kill-every 120 --every 30 -- --device cpu

It starts the daemon itself, with the flags after `--`, and prints memory, the size of the saved
streams and time per hop as they go. Meanwhile `--hours` of talk are uploaded through one more
stream. It fails if a stream goes wrong, or if a figure grows that should not. Needs aiohttp and
psutil, and on a GPU nvidia-ml-py.
"""

import argparse
import contextlib
import json
import math
import multiprocessing
import os
import random
import re
import signal
import statistics
import sys
import tempfile
import time
import urllib.error
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil
from common import DIRECT, serving
from meetings import come_and_go, long_stream
from sending import read_talk

STREAMS_A_PROCESS = 250
# Short, so that streams expire many times in a run, but long enough to outlast a restart.
LIMITS = "return_seconds = 5\nended_seconds = 20\nended_streams = 100_000\nrefuse_when_busy = false"
# The last quarter may exceed the second by this factor and this amount.
FLAT_MEMORY = {"host_mib": (1.10, 8.0), "device_mib": (1.0, 2.0)}
FLAT_TIME = {"engine_us": (1.25, 0.0), "track_us": (1.5, 0.0)}
FLAT_FILE = {"file_mib": (1.25, 0.1)}

Row = dict[str, float]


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
    """NaN before the long stream begins, and once it has expired."""
    try:
        return float(json.loads(get(f"{base}/v1/streams/long"))["labelled"] / 3_600)
    except urllib.error.HTTPError:
        return math.nan


def readings(base: str, pid: int, file: Path, every: float, began: float) -> Iterator[Row]:
    """Levels now, and means since the reading before."""

    def metrics() -> dict[str, float]:
        lines = re.findall(r"^diarized_(\S+) (\S+)$", get(f"{base}/metrics"), re.MULTILINE)
        return {name: float(value) for name, value in lines}

    on_device = device_memory(json.loads(get(f"{base}/v1/status"))["engine"]["device"])
    process, last, before = psutil.Process(pid), time.monotonic(), metrics()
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
            "file_mib": file.stat().st_size / 2**20,
            "engine_us": (segment + embed) / hops * 1e6,
            "track_us": track / hops * 1e6,
            "delay_ms": delay * 1e3,
            "save_ms": save * 1e3,
        }


def is_flat(rows: list[Row], bounds: dict[str, tuple[float, float]]) -> bool:
    """Compares medians. The first quarter is left out, as streams and caches fill up in it."""
    quarter, flat = len(rows) // 4, True
    if quarter == 0:
        print("too short a run to tell whether it is flat")
        return False
    for name, (factor, amount) in bounds.items():
        early, late = (
            statistics.median(row[name] for row in part)
            for part in (rows[quarter : 2 * quarter], rows[-quarter:])
        )
        flat &= (level := late <= early * factor + amount)
        verdict = "flat" if level else "GROWS"
        print(f"{name}: {early:.2f} in the second quarter, {late:.2f} in the last: {verdict}")
    return flat


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("diarized", type=Path, help="the binary")
    parser.add_argument("talk", type=Path, nargs="+", help="WAV files: 16-bit mono at 16 kHz")
    parser.add_argument("--streams", type=int, default=1_000, help="how many at a time")
    parser.add_argument("--hours", type=float, default=24, help="of talk in the long stream")
    parser.add_argument("--every", type=float, default=5, help="seconds between readings")
    parser.add_argument("--at-most", type=float, default=3_600, help="seconds after which to stop")
    parser.add_argument(
        "--kill-every",
        type=float,
        default=math.inf,
        help="mean seconds between kill -9, in the first half of --at-most",
    )
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args = parser.parse_args(sys.argv[1:split], argparse.Namespace(flags=sys.argv[split + 1 :]))
    talk, seconds = read_talk(args.talk), round(args.hours * 3_600)
    workers = -(-args.streams // STREAMS_A_PROCESS)
    config = f"[limits]\nstreams = {args.streams + 1}\n{LIMITS}\n"
    dice, rows, kills = random.Random(0), list[Row](), 0

    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(workers + 1, multiprocessing.get_context("spawn")) as pool,
        contextlib.ExitStack() as daemon,
    ):
        address, pid = daemon.enter_context(serving(args.diarized, config, args.flags, folder))
        base, stop, file = f"http://{address}", Path(folder, "stop"), Path(folder, "streams.db")
        places = [range(first, args.streams, workers) for first in range(workers)]
        crowds = [pool.submit(come_and_go, base, talk, part, stop) for part in places]
        long = pool.submit(long_stream, base, talk, seconds, stop) if seconds else None
        began, since_the_last_kill = time.monotonic(), 0

        def watch(until: float) -> bool:
            """Takes readings of one process. False once the soak is over."""
            for row in readings(base, pid, file, args.every, began):
                if not rows:
                    print(*(f"{name:>11}" for name in row))
                print(*(f"{value:11.2f}" for value in row.values()), flush=True)
                if (long and long.done()) or row["seconds"] >= args.at_most:
                    return False
                if row["hops_a_s"] > 0:
                    rows.append(row)
                if until <= row["seconds"] <= args.at_most / 2:
                    break
            return True

        try:
            while watch(time.monotonic() - began + args.kill_every * dice.uniform(0.5, 1.5)):
                # Out of step with the readings, and so with the saves.
                time.sleep(dice.uniform(0, 3))
                os.kill(pid, signal.SIGKILL)
                daemon.close()
                again = serving(args.diarized, config, args.flags, folder, address)
                pid, kills, since_the_last_kill = (
                    daemon.enter_context(again)[1],
                    kills + 1,
                    len(rows),
                )
        finally:
            stop.touch()
        out_of_time = time.monotonic() - began >= args.at_most
        labelled = long.result() if long else 0
        outcomes = sum((crowd.result() for crowd in crowds), Counter[str]())

    print(f"the long stream: {labelled / 3_600:.2f} of {args.hours:g} hours labelled")
    print(f"{kills} kills; the other streams: {dict(sorted(outcomes.items()))}")
    # A restart gives all memory back, so only the last process can show a leak.
    flat = is_flat(rows[since_the_last_kill:], FLAT_MEMORY)
    # A long stream must not get dearer, but it does make the file grow. Without one, the soak may
    # share its cores, and times say nothing.
    flat &= is_flat(rows, FLAT_TIME if long else FLAT_FILE)
    failed = any(outcome.startswith("failed") for outcome in outcomes)
    return 0 if flat and not failed and (labelled == seconds or out_of_time) else 1


if __name__ == "__main__":
    sys.exit(main())
