"""The networks in PyTorch, with their trained weights.

The peers get the same shortcuts as diarized: sinc filters computed once, batch norms folded where
they follow a convolution, and CAM++'s gate computed once for a piece instead of for each frame.
"""

# mypy: allow-subclassing-any

import json
import math
import pickle
import types
from itertools import pairwise
from pathlib import Path

import torch
from speakerlab.models.campplus.DTDNN import CAMPPlus
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchaudio.compliance import kaldi

WINDOW = 160_000
HOP = 8_000
PIECE_FRAMES = 150
PARTS = 3
PIECES_PER_HOP = 1.1
REFERENCE = Path(__file__).parents[2] / "kernels/tests/reference"


def segmentation_weights(models: Path) -> dict[str, Tensor]:
    """Reads the Lightning checkpoint without pyannote, whose objects it also holds."""

    class Ignored:
        def __init__(self, *_: object) -> None: ...

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> object:
            needed = name in ("OrderedDict", "_rebuild_tensor_v2")
            return super().find_class(module, name) if needed else Ignored

    reader = types.SimpleNamespace(__name__="pickle", Unpickler=Unpickler)
    path = models / "segmentation-3.0/pytorch_model.bin"
    return dict(torch.load(path, "cpu", pickle_module=reader, weights_only=False)["state_dict"])


def sinc_filters(weights: dict[str, Tensor]) -> Tensor:
    start, width, taper, times = (
        weights[f"sincnet.conv1d.0.filterbank.{name}"]
        for name in ("low_hz_", "band_hz_", "window_", "n_")
    )
    low = 50 + start.abs()
    high = (low + 50 + width.abs()).clamp(max=8000)
    scale = taper / times / (high - low)
    even = ((high * times).sin() - (low * times).sin()) * scale
    odd = ((low * times).cos() - (high * times).cos()) * scale
    evens = torch.cat([even, torch.ones_like(low), even.flip(1)], 1)
    odds = torch.cat([odd, torch.zeros_like(low), -odd.flip(1)], 1)
    return torch.cat([evens, odds])[:, None]


class Segmentation(nn.Module):
    """From 32-bit windows [batch][WINDOW] to log-probabilities [batch][589][7]."""

    def __init__(self, models: Path) -> None:
        super().__init__()
        self.conv1d = nn.ModuleList(
            [nn.Conv1d(1, 80, 251, 10, bias=False), nn.Conv1d(80, 60, 5), nn.Conv1d(60, 60, 5)]
        )
        self.norm1d = nn.ModuleList(nn.InstanceNorm1d(size, affine=True) for size in (80, 60, 60))
        self.lstm = nn.LSTM(60, 128, 4, batch_first=True, bidirectional=True)
        self.linear = nn.ModuleList([nn.Linear(256, 128), nn.Linear(128, 128)])
        self.classifier = nn.Linear(128, 7)
        published = segmentation_weights(models)
        weights = {name.removeprefix("sincnet."): tensor for name, tensor in published.items()}
        weights["conv1d.0.weight"] = sinc_filters(published)
        self.load_state_dict({name: weights[name] for name in self.state_dict()})
        self.scale = weights["wav_norm1d.weight"].item()
        self.shift = weights["wav_norm1d.bias"].item()
        self.eval()

    def forward(self, windows: Tensor) -> Tensor:
        x = functional.layer_norm(windows, (WINDOW,)) * self.scale + self.shift
        x = x[:, None].to(self.classifier.weight.dtype)
        for index, (conv, norm) in enumerate(zip(self.conv1d, self.norm1d, strict=True)):
            x = conv(x).abs() if index == 0 else conv(x)
            x = functional.leaky_relu(norm(functional.max_pool1d(x, 3)))
        x = self.lstm(x.transpose(1, 2))[0]
        for linear in self.linear:
            x = functional.leaky_relu(linear(x))
        return functional.log_softmax(self.classifier(x), -1, dtype=torch.float32)


class FilterBank(nn.Module):
    """From windows, and which frames make up each piece, to CAM++'s input. Always in 32 bits."""

    def __init__(self) -> None:
        super().__init__()
        triangles = kaldi.get_mel_banks(80, 512, 16000.0, 20.0, 0.0, 100.0, -500.0, 1.0)[0]
        self.triangles = nn.Buffer(functional.pad(triangles, (0, 1)).T.contiguous())
        self.taper = nn.Buffer(torch.hann_window(400, periodic=False) ** 0.85)

    def forward(self, windows: Tensor, owners: Tensor, frames: Tensor) -> Tensor:
        x = windows.unfold(1, 400, 160)[owners[:, None], frames]
        x = x - x.mean(-1, keepdim=True)
        x = (x - 0.97 * torch.cat([x[..., :1], x[..., :-1]], -1)) * self.taper
        x = torch.fft.rfft(x, 512).abs().square() @ self.triangles
        x = x.clamp(min=torch.finfo().eps).log()
        return torch.sub(x, x.mean(1, keepdim=True))


def campplus(models: Path) -> nn.Module:
    """The publisher's own code, from features [batch][PIECE_FRAMES][80] to embeddings."""
    model: nn.Module = CAMPPlus(80, 192).eval()
    model.load_state_dict(torch.load(models / "campplus_cn_en_common.pt", "cpu"))
    for module in list(model.modules()):
        if hasattr(module, "seg_pooling"):
            vars(module)["seg_pooling"] = lambda x: x.mean(-1, keepdim=True)
    # Each pair is registered in the order in which it runs. The norms that open a layer are left.
    leaves = [(name, each) for name, each in model.named_modules() if not list(each.children())]
    for (conv_name, conv), (norm_name, norm) in pairwise(leaves):
        if (
            isinstance(conv, nn.Conv1d | nn.Conv2d)
            and isinstance(norm, nn.BatchNorm1d | nn.BatchNorm2d)
            and "nonlinear1" not in norm_name
        ):
            model.set_submodule(conv_name, fuse_conv_bn_eval(conv, norm))
            model.set_submodule(norm_name, nn.Identity())
    return model


class InParts(nn.Module):
    """CAM++ as the tracker needs it: from one piece to an embedding for each third of it."""

    def __init__(self, campplus: nn.Module) -> None:
        super().__init__()
        self.head, self.trunk, self.pool = (
            campplus.head,
            campplus.xvector[:-2],
            campplus.xvector[-2:],
        )
        self.eval()

    def forward(self, features: Tensor) -> Tensor:
        x = self.trunk(self.head(features.transpose(1, 2)))
        return self.pool(torch.cat(x.chunk(PARTS, -1)))


def known_case(call: Tensor) -> tuple[Tensor, Tensor]:
    """A window of the recorded call and a piece's frames, whose right results are known."""
    return call[None, WINDOW : 2 * WINDOW], torch.tensor([[*range(60, 160), *range(400, 450)]])


def agreement(log_probs: Tensor, embedding: Tensor) -> tuple[float, float]:
    """Against the results of `known_case`: the share of frames that agree, and the cosine."""
    talk = torch.tensor(json.loads((REFERENCE / "segmentation.json").read_text())["talk"])
    voice = torch.tensor(json.loads((REFERENCE / "campplus.json").read_text())["long"])
    same = (log_probs.cpu().view(-1, 7).argmax(1) == talk.view(-1, 7).argmax(1)).float().mean()
    cosine = functional.cosine_similarity(embedding.cpu().float().flatten(), voice, 0)
    return same.item(), cosine.item()


def verify(log_probs: Tensor, embedding: Tensor) -> None:
    """Fails unless these are the results of `known_case`, to the precision of 16 bits."""
    same, cosine = agreement(log_probs, embedding)
    if not (same > 0.98 and cosine > 0.999):
        raise SystemExit(f"wrong results: {same:.1%} of frames agree, and the cosine is {cosine}")


def pieces(hops: int) -> int:
    """How many pieces a batch of hops has. One hop alone has one."""
    return math.floor(hops * PIECES_PER_HOP + 0.5)
