"""What the benchmarks share: a daemon of their own, and reference labels."""

import contextlib
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from pathlib import Path

# The daemon is on this machine, whatever proxy the environment names.
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextlib.contextmanager
def serving(
    binary: Path,
    config: str = "",
    flags: Sequence[str] = (),
    state: str | None = None,
    listen: str = "127.0.0.1:0",
) -> Iterator[tuple[str, int]]:
    """A ready daemon's HOST:PORT and process id. Its warnings are printed when it has stopped."""
    with tempfile.TemporaryDirectory() as folder:
        file, log = Path(folder, "config.toml"), Path(folder, "log")
        file.write_text(config)
        command = [str(binary), "serve", "--listen", listen, "--config", str(file)]
        with log.open("w") as stderr:
            daemon = subprocess.Popen(
                [*command, "--state-dir", state or folder, *flags], stderr=stderr
            )
        try:
            while "ready on" not in log.read_text():
                if daemon.poll() is not None:
                    sys.exit("the daemon did not start")
                time.sleep(0.1)
            yield re.findall(r"http://([^/]+)", log.read_text())[0], daemon.pid
        finally:
            daemon.terminate()
            daemon.wait()
            for line in [line for line in log.read_text().splitlines() if "INFO" not in line][:20]:
                print(line, file=sys.stderr)


def read_rttm(path: Path) -> list[tuple[float, float, str]]:
    """The start, end and speaker of each turn."""
    rows = [line.split() for line in path.read_text(encoding="utf-8-sig").splitlines()]
    rows = [row for row in rows if row[:1] == ["SPEAKER"]]
    if len({row[1] for row in rows}) > 1:
        sys.exit(f"{path} labels several recordings: give each its own file")
    try:
        return [(float(r[3]), float(r[3]) + float(r[4]), r[7]) for r in rows]
    except (IndexError, ValueError):
        sys.exit(f"{path} is not RTTM: fields 4, 5 and 8 must be start, length and speaker")
