"""PyTorch with cuDNN and CUDA graphs, on the work of a hop: segmentation, filter bank and CAM++.

As in diarized, only a hop's new audio goes to the GPU, through pinned memory, and the results come
back. Unlike diarized, it runs no tracker, and it is told the pieces beforehand, so that one graph
holds both networks and nothing waits for the host in between.
"""

# mypy: allow-subclassing-any

import copy

import networks
import peer
import torch
from networks import HOP, PIECE_FRAMES, WINDOW
from torch import Tensor, nn

# Two batches in flight, so that one's copies and LSTM steps overlap the other's convolutions.
LANES = 2
ROUNDS = 4


class Hop(nn.Module):
    """From windows and their pieces to log-probabilities and embeddings."""

    def __init__(self, segmentation: nn.Module, campplus: nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        self.segmentation = copy.deepcopy(segmentation).to(dtype)
        self.bank = networks.FilterBank()
        self.campplus = copy.deepcopy(campplus).to(dtype)
        self.dtype = dtype
        nn.utils.convert_conv2d_weight_memory_format(self.campplus, torch.channels_last)

    def forward(self, windows: Tensor, owners: Tensor, frames: Tensor) -> tuple[Tensor, Tensor]:
        features = self.bank(windows, owners, frames).to(self.dtype)
        return self.segmentation(windows), self.campplus(features).float()


class Lane:
    """A batch of streams, with its graph and its CUDA stream. On the CPU it runs without either."""

    def __init__(self, hop: Hop, call: Tensor, streams: int, device: torch.device) -> None:
        self.hop, self.on_gpu = hop, device.type == "cuda"
        starts = torch.linspace(0, len(call) - WINDOW - HOP, streams).long()
        audio = call.unfold(0, WINDOW + HOP, 1)[starts]
        self.windows = audio[:, :WINDOW].contiguous().to(device)
        self.owners = torch.arange(networks.pieces(streams), device=device) % streams
        frames = torch.arange(998 - PIECE_FRAMES, 998).repeat(len(self.owners), 1)
        self.sent = [self.pinned(audio[:, WINDOW:]), self.pinned(frames)]
        self.inputs = [tensor.to(device, copy=True) for tensor in self.sent]
        self.outputs = self.compute()
        self.received = [self.pinned(tensor) for tensor in self.outputs]
        self.stream = torch.cuda.Stream() if self.on_gpu else None
        if self.stream is not None:
            torch.cuda.synchronize()
            with torch.cuda.stream(self.stream):
                self.compute()
            self.graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.graph, stream=self.stream):
                self.outputs = self.compute()

    def pinned(self, tensor: Tensor) -> Tensor:
        return torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=self.on_gpu).copy_(tensor)

    def compute(self) -> tuple[Tensor, Tensor]:
        fresh, frames = self.inputs
        self.windows.copy_(torch.cat([self.windows[:, HOP:], fresh], 1))
        log_probs, embeddings = self.hop(self.windows, self.owners, frames)
        return log_probs, embeddings

    def start(self) -> None:
        with torch.cuda.stream(self.stream):
            for there, here in zip(self.inputs, self.sent, strict=True):
                there.copy_(here, non_blocking=True)
            if self.stream is not None:
                self.graph.replay()
            else:
                self.outputs = self.compute()
            for here, there in zip(self.received, self.outputs, strict=True):
                here.copy_(there, non_blocking=True)


def seconds(lanes: list[Lane], rounds: int) -> float:
    """How long it takes every lane to do that many hops."""

    def work() -> None:
        for lane in lanes * rounds:
            lane.start()
        for lane in lanes:
            if lane.stream is not None:
                lane.stream.synchronize()

    return peer.median_seconds(work)


def main() -> None:
    parser = peer.options(__doc__)
    parser.add_argument(
        "--device", type=torch.device, default="cuda", help="cpu only tries the script"
    )
    parser.add_argument("--batches", type=int, nargs="+", default=[320, 640])
    parser.add_argument("--compile", action="store_true", help="CAM++ and the bank; takes minutes")
    args = parser.parse_args()
    torch.set_grad_enabled(False)
    call = torch.from_numpy(peer.samples(args.call))
    models = networks.Segmentation(args.models), networks.campplus(args.models)

    def prepared(dtype: torch.dtype) -> Hop:
        hop: Hop = Hop(*models, dtype).to(args.device)
        window, frames = networks.known_case(call)
        networks.verify(*hop(*(x.to(args.device) for x in (window, torch.tensor([0]), frames))))
        if args.compile:
            # The compiler leaves an LSTM to cuDNN in any case.
            hop.bank.compile(dynamic=False)
            hop.campplus.compile(dynamic=False)
        return hop

    name = f"PyTorch {torch.__version__}{', compiled' if args.compile else ''}"
    torch.backends.cudnn.benchmark = True
    half = prepared(torch.float16)
    peer.report("hop_ms", f"{name}, fp16", 1e3 * seconds([Lane(half, call, 1, args.device)], 1))
    for batch in args.batches:
        lanes = [Lane(half, call, batch, args.device) for _ in range(LANES)]
        rate = LANES * ROUNDS * batch / seconds(lanes, ROUNDS)
        peer.report("hops_per_second", f"{name}, fp16, {LANES} batches of {batch}", rate)
        del lanes
    # cuDNN's LSTM can be quicker in 32 bits for one window alone.
    if not args.compile:
        single = Lane(prepared(torch.float32), call, 1, args.device)
        peer.report("hop_ms", f"{name}, fp32", 1e3 * seconds([single], 1))


if __name__ == "__main__":
    main()
