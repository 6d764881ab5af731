"""Writes the values that ../parity.rs checks, by running the publishers' PyTorch code.

Needs pyannote.audio and speakerlab-slim, and the files that scripts/test puts in .cache:

    python kernels/tests/reference/generate.py

Each layer's output is put in a plan's order, [time][band][channel], and a sample of it is kept.
"""

import json
import math
import wave
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from pyannote.audio import Model
from pyannote.audio.models.embedding.wespeaker import WeSpeakerResNet34
from speakerlab.models.campplus.DTDNN import CAMPPlus
from torch import Tensor, nn
from torchaudio.compliance import kaldi

HERE = Path(__file__).parent
CACHE = HERE.parents[2] / ".cache"
WINDOW = 160_000
BANK_FRAMES = 998
SAMPLED = 40
# The same cases as in parity.rs.
TALK_END = 320_000
FIRST_WORDS = (104_000, 152_000)
PIECES = {"long": [*range(60, 160), *range(400, 450)], "short": [*range(500, 547)]}
MASKS = [range(705, 998), range(945, 981), range(3, 998, 2)]
SPANS = [998, 300, 57]

Values = dict[str, Tensor]


def call() -> Tensor:
    """The samples of the recorded call."""
    with wave.open(str(CACHE / "sample/sample.wav")) as file:
        pcm = np.frombuffer(file.readframes(file.getnframes()), np.int16)
    return torch.from_numpy(pcm / np.float32(32768))


def sample(values: Tensor) -> Tensor:
    flat = values.flatten()
    return flat[torch.arange(SAMPLED) * 2_654_435_761 % len(flat)]


def trace(model: nn.Module, run: Callable[[], Tensor]) -> tuple[Values, Tensor]:
    """The output of each of the model's modules, and the result of `run`."""
    outputs: Values = {}

    def keep(name: str, _module: nn.Module, _inputs: object, output: object) -> None:
        if isinstance(output, Tensor):
            outputs[name] = output[0].clone()

    hooks = [
        each.register_forward_hook(partial(keep, name)) for name, each in model.named_modules()
    ]
    result = run()
    for hook in hooks:
        hook.remove()
    return outputs, result


def channels_last(output: Tensor) -> Tensor:
    return output.permute(*reversed(range(output.dim())))


def residual_layers(outputs: Values, prefix: str) -> Values:
    """The steps of a stack of residual blocks. The ReLU after a norm is no module of its own."""
    layers = {}
    for name, output in outputs.items():
        last = name.split(".")[-1]
        in_block = name.startswith(f"{prefix}.layer")
        if name in (f"{prefix}.bn1", f"{prefix}.bn2") or (in_block and last == "bn1"):
            layers[name] = channels_last(output.relu())
        elif in_block and (name.count(".") == 2 or f"{name}.0" in outputs and last == "shortcut"):
            layers[name] = channels_last(output)
    return layers


def segmentation(audio: Tensor) -> Values:
    model = Model.from_pretrained(CACHE / "models/segmentation-3.0/pytorch_model.bin").eval()
    outputs, talk = trace(model, lambda: model(audio[None, None, TALK_END - WINDOW : TALK_END]))
    leaky = nn.functional.leaky_relu
    layers = {"sincnet.wav_norm1d": outputs["sincnet.wav_norm1d"]}
    for index in range(3):
        layers[f"sincnet.pool1d.{index}"] = outputs[f"sincnet.pool1d.{index}"].T
        layers[f"sincnet.norm1d.{index}"] = leaky(outputs[f"sincnet.norm1d.{index}"].T)
    for depth in range(1, 5):
        first_layers = nn.LSTM(60, 128, depth, bidirectional=True)
        first_layers.load_state_dict(model.lstm.state_dict(), strict=False)
        layers[f"lstm.{depth - 1}"] = first_layers(layers["sincnet.norm1d.2"])[0]
    layers |= {name: leaky(outputs[name]) for name in ("linear.0", "linear.1")}
    layers |= {name: outputs[name] for name in ("classifier", "activation")}

    start, end = FIRST_WORDS
    first_words = model(nn.functional.pad(audio[None, None, start:end], (WINDOW - end + start, 0)))
    results = {"talk": talk, "first words": first_words[0, ::4]}
    return {name: sample(output) for name, output in layers.items()} | results


def campplus(audio: Tensor) -> Values:
    model = CAMPPlus(80, 192).eval()
    model.load_state_dict(torch.load(CACHE / "models/campplus_cn_en_common.pt", "cpu"))
    bank = kaldi.fbank(audio[None, TALK_END - WINDOW : TALK_END], num_mel_bins=80, dither=0)

    def features(frames: list[int]) -> Tensor:
        rows: Tensor = bank[(frames * 150)[:150]]
        return rows - rows.mean(0)

    outputs, _ = trace(model, lambda: model(features(PIECES["long"])[None]))
    layers = {"input": features(PIECES["long"])} | residual_layers(outputs, "head")
    for name, output in outputs.items():
        last = name.split(".")[-1]
        is_stage = name.startswith("xvector.") and name.count(".") == 1
        is_stage &= not last.startswith("block") and last != "transit3"
        if is_stage or last == "nonlinear2" or last.startswith("tdnnd"):
            layers[name] = channels_last(output)
    results = {name: model(features(frames)[None]) for name, frames in PIECES.items()}
    return {name: sample(output) for name, output in layers.items()} | results


def mix(x: Tensor) -> Tensor:
    """MurmurHash3's finaliser, on 32 bits."""
    x = (x ^ x >> 16) * 0x85EBCA6B & 0xFFFFFFFF
    x = (x ^ x >> 13) * 0xC2B2AE35 & 0xFFFFFFFF
    return x ^ x >> 16


def seeded(name: str, shape: torch.Size) -> Tensor:
    """The numbers of `seeded_resnet34` in ../../src/networks/resnet34.rs."""
    centre, spread = 0.0, 0.125
    if len(shape) > 1:
        spread = math.sqrt(6 / shape[1:].numel())
    elif name.endswith("bn2.weight"):
        centre = 0.25
    elif name.endswith(("weight", "running_var")):
        centre, spread = 1.0, 0.25
    seed = torch.tensor(0)
    for byte in name.encode():
        seed = mix(seed ^ byte)
    uniform = (mix(seed + torch.arange(shape.numel()) & 0xFFFFFFFF) >> 8) / (1 << 23) - 1
    return centre + spread * uniform.reshape(shape)


def seeded_resnet34() -> WeSpeakerResNet34:
    model = WeSpeakerResNet34().eval()
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            tensor.copy_(seeded(name, tensor.shape))
    return model


def resnet34(audio: Tensor) -> Values:
    model = seeded_resnet34()
    values = {}
    for span in SPANS:
        first = BANK_FRAMES - span
        samples = audio[None, None, TALK_END - WINDOW + 160 * first : TALK_END]
        # A trunk frame weighs as much as the share of its eight frames that the mask covers.
        covered = torch.tensor(
            [[frame in mask for frame in range(first, BANK_FRAMES)] for mask in MASKS]
        )
        weights = nn.functional.pad(covered.float(), (0, -span % 8)).unflatten(1, (-1, 8)).mean(2)
        outputs, values[f"span {span}"] = trace(model, partial(model, samples, weights[None]))
        if span == 300:
            layers = {"input": model.compute_fbank(samples)} | residual_layers(outputs, "resnet")
            layers["resnet.pool"] = outputs["resnet.pool"][0].reshape(2, 256, 10).transpose(1, 2)
            layers["resnet.seg_1"] = outputs["resnet.seg_1"][0]
            values |= {name: sample(output) for name, output in layers.items()}
    return values


def write(path: Path, values: Values) -> None:
    """JSON, with one line for each tensor."""
    rows = {name: [float(f"{x:.7g}") for x in tensor.flatten()] for name, tensor in values.items()}
    lines = (f'"{name}":{json.dumps(row, separators=(",", ":"))}' for name, row in rows.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    for network in (segmentation, campplus, resnet34):
        write(HERE / f"{network.__name__}.json", network(call()))
