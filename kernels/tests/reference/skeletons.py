"""Makes the tests' ONNX exports of CAM++ from its checkpoint, without PyTorch: FOLDER

A skeleton is a file that export.py wrote, with each tensor's bytes replaced by a name. Filling them
in gives that file back, byte for byte.
"""

import lzma
import pickle
import re
import sys
from collections import OrderedDict
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

CHECKPOINT = Path(__file__).parents[3] / ".cache/models/campplus_cn_en_common.pt"
SKELETONS = Path(__file__).parent / "skeletons"
EXPORTS = "campplus-published.onnx", "campplus-unfolded.onnx"
# PyTorch's square roots are not always the nearest floats. This holds how many floats off each is.
ROUNDING = SKELETONS / "rounding.xz"
EPSILON = np.float32(1e-5)

Root = Callable[[NDArray[np.float32]], NDArray[np.float32]]


def checkpoint() -> dict[str, NDArray[np.float32]]:
    """The floats in PyTorch's archive, which is a pickle beside the tensors' bytes."""
    archive = ZipFile(CHECKPOINT)
    root = archive.namelist()[0].split("/")[0]

    def tensor(storage: NDArray[Any], offset: int, shape: tuple[int, ...], *_: Any) -> NDArray[Any]:
        return storage[offset : offset + int(np.prod(shape))].reshape(shape)

    class Reader(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            known = {"OrderedDict": OrderedDict, "_rebuild_tensor_v2": tensor}
            return (known | {"FloatStorage": "<f4", "LongStorage": "<i8"})[name]

        def persistent_load(self, storage: Any) -> NDArray[Any]:
            return np.frombuffer(archive.read(f"{root}/data/{storage[2]}"), storage[1])

    tensors = Reader(archive.open(f"{root}/data.pkl")).load()
    return {name: values for name, values in tensors.items() if values.dtype == np.float32}


def tensors(root: Root) -> dict[str, bytes]:
    """The checkpoint's, and those of each convolution with the batch norm after it folded in."""
    found = checkpoint()
    # The checkpoint has the layers in the order in which they run, but for the last.
    names = sorted(found, key=lambda name: name.startswith("xvector.dense."))
    layers = dict.fromkeys(name.rsplit(".", 1)[0] for name in names)
    for conv, norm in pairwise(layers):
        weight, mean = found.get(f"{conv}.weight"), found.get(f"{norm}.running_mean")
        if weight is not None and mean is not None and weight.ndim > 2 and len(weight) == len(mean):
            deviation = root(found[f"{norm}.running_var"] + EPSILON)
            scale = found.get(f"{norm}.weight", np.float32(1)) / deviation
            found[f"{conv}.folded_weight"] = (weight.T * scale).T
            found[f"{conv}.folded_bias"] = found.get(f"{norm}.bias", np.float32(0)) - mean * scale
    return {name: values.tobytes() for name, values in found.items()}


def strip(folder: Path, pytorchs_root: Root) -> None:
    """Makes the skeletons of the exports in a folder."""
    rounding = bytearray()

    def root(values: NDArray[np.float32]) -> NDArray[np.float32]:
        roots = pytorchs_root(values)
        rounding.extend((roots.view("i4") - np.sqrt(values).view("i4")).astype("i1").tobytes())
        return roots

    longest_first = sorted(tensors(root).items(), key=lambda tensor: -len(tensor[1]))
    ROUNDING.write_bytes(lzma.compress(rounding))
    for export in EXPORTS:
        file = (folder / export).read_bytes()
        for name, values in longest_first:
            file = file.replace(values, f"<<{name}>>".encode())
        assert len(file) < 1 << 20, f"weights are left in {export}"
        (SKELETONS / f"{export}.xz").write_bytes(lzma.compress(file))


def fill(folder: Path) -> None:
    with lzma.open(ROUNDING) as rounding:

        def root(values: NDArray[np.float32]) -> NDArray[np.float32]:
            steps = np.frombuffer(rounding.read(len(values)), "i1")
            return (np.sqrt(values).view("i4") + steps).view("f4")

        known = tensors(root)
    for export in EXPORTS:
        skeleton = lzma.decompress((SKELETONS / f"{export}.xz").read_bytes())
        file = re.sub(rb"<<([\w.]+)>>", lambda name: known[name[1].decode()], skeleton)
        (folder / export).write_bytes(file)


if __name__ == "__main__":
    fill(Path(sys.argv[1]))
