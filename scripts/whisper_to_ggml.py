"""Rewrites a Whisper of the Hugging Face hub as whisper.cpp's model file: FOLDER FILE

FOLDER holds the model's config.json, preprocessor_config.json, vocab.json and model.safetensors.
"""

import json
import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The file's header, after its magic number. A last 1 says that matrices are 16-bit floats.
SIZES = (
    "vocab_size max_source_positions d_model encoder_attention_heads encoder_layers "
    "max_target_positions d_model decoder_attention_heads decoder_layers num_mel_bins"
).split()
# From the names in Transformers to OpenAI's own, in this order.
RENAMES = {
    r"^model\.": "",
    r"\.layers\.": ".blocks.",
    r"^encoder\.layer_norm": "encoder.ln_post",
    r"^decoder\.layer_norm": "decoder.ln",
    r"embed_positions\.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "final_layer_norm": "mlp_ln",
    "_layer_norm": "_ln",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
}


def integers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)


def tokens(vocabulary: dict[str, int]) -> Iterator[bytes]:
    """A printable byte stands for itself there, and the others are numbered from U+0100."""
    hidden = [byte for byte in range(256) if byte == 32 or not chr(byte).isprintable()]
    for token in sorted(vocabulary, key=vocabulary.__getitem__):
        yield bytes(code if code < 256 else hidden[code - 256] for code in map(ord, token))


def tensors(path: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    file = path.read_bytes()
    start = 8 + int.from_bytes(file[:8], "little")
    for name, entry in json.loads(file[8:start]).items():
        if name.startswith("model."):
            assert entry["dtype"] == "F32", name
            count, offset = int(np.prod(entry["shape"])), start + entry["data_offsets"][0]
            yield name, np.frombuffer(file, "<f4", count, offset).reshape(entry["shape"])


def parts(folder: Path) -> Iterator[bytes]:
    def read(name: str) -> Any:
        return json.loads((folder / name).read_bytes())

    config, vocabulary = read("config.json"), read("vocab.json")
    yield b"lmgg" + integers(*(config[size] for size in SIZES), 1)
    filters = np.array(read("preprocessor_config.json")["mel_filters"], "<f4")
    yield integers(*filters.shape) + filters.tobytes()
    yield integers(len(vocabulary))
    yield from (integers(len(token)) + token for token in tokens(vocabulary))
    for name, values in tensors(folder / "model.safetensors"):
        for pattern, replacement in RENAMES.items():
            name = re.sub(pattern, replacement, name)
        is_half = values.ndim > 1 and "positional" not in name
        shape = (1, len(values)) if re.search(r"conv.\.bias", name) else values.shape[::-1]
        yield integers(len(shape), len(name), is_half, *shape) + name.encode()
        yield values.astype("<f2" if is_half else "<f4").tobytes()


if __name__ == "__main__":
    Path(sys.argv[2]).write_bytes(b"".join(parts(Path(sys.argv[1]))))
