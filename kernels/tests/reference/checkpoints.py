"""Writes the small checkpoints in checkpoints/, which ../checkpoints.rs and the fuzzer read."""

import datetime
import enum
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path

import torch


class Task(enum.Enum):
    """Lightning saves objects of the training code's own classes."""

    DIARIZATION = 1


class Call:
    """A pickle reader that runs what it is told would end the process here."""

    def __reduce__(self) -> tuple[Callable[[str], None], tuple[str]]:
        return exec, ("raise SystemExit(1)",)


def main() -> None:
    folder = Path(__file__).parent / "checkpoints"
    folder.mkdir(exist_ok=True)
    storage = torch.arange(12.0)
    state = OrderedDict(
        matrix=storage[:6].view(2, 3),
        transposed=storage[6:].view(2, 3).T,
        scalar=torch.tensor(0.5),
        steps=torch.tensor(7),
    )
    others = [Task.DIARIZATION, Call(), datetime.date(2023, 9, 1), {1}, frozenset({2}), 2**70, 0.1]
    torch.save(state, folder / "plain.pt")
    for protocol in (2, 5):
        lightning = {"epoch": -1, "state_dict": state, "others": others}
        torch.save(lightning, folder / f"lightning-{protocol}.pt", pickle_protocol=protocol)
    torch.save({"matrix": state["matrix"].half()}, folder / "half.pt")
    torch.save({"matrix": torch.zeros(1).expand(1 << 20, 1 << 20)}, folder / "expanded.pt")


if __name__ == "__main__":
    main()
