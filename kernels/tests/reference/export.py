"""Exports the tests' CAM++ checkpoint to ONNX, for ../onnx.rs: python export.py FOLDER [SETTING...]

`published` rebuilds, byte for byte, the file that sherpa-onnx made and users download. The others
vary what an exporter may do to the weights' names and places. Without a setting it makes them all,
and the skeletons from which the tests get two of them without PyTorch.
"""

import os
import sys
import warnings
from pathlib import Path
from typing import Any

# Folding a batch norm takes a square root, whose last bit must not depend on the CPU.
os.environ.update(MKL_CBWR="COMPATIBLE", ATEN_CPU_CAPABILITY="default")

import onnx
import skeletons
import torch
from speakerlab.models.campplus.DTDNN import CAMPPlus

ANY_LENGTH = {"input_names": ["x"], "dynamic_axes": {"x": {0: "N", 1: "T"}}}
SETTINGS: dict[str, dict[str, Any]] = {
    "published": {"opset_version": 13, "output_names": ["embedding"], **ANY_LENGTH},
    "unfolded": {"opset_version": 17, "do_constant_folding": False},
    "opset-11": {"opset_version": 11},
    "weights-as-inputs": {"opset_version": 15, "keep_initializers_as_inputs": True, **ANY_LENGTH},
}
ORIGIN = "iic/speech_campplus_sv_zh_en_16k-common_advanced"
METADATA = {
    "framework": "3d-speaker",
    "language": "Chinese-English",
    "url": f"https://www.modelscope.cn/models/{ORIGIN}/summary",
    "comment": f"This model is from {ORIGIN}",
    "sample_rate": "16000",
    "output_dim": "192",
    "normalize_samples": "1",
    "feature_normalize_type": "global-mean",
}


def label_as_published(path: Path) -> None:
    export = onnx.load(path)
    export.producer_version = "2.4.1"
    onnx.helper.set_model_props(export, METADATA)
    onnx.save(export, path)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    model = CAMPPlus(80, 192).eval()
    model.load_state_dict(torch.load(skeletons.CHECKPOINT, "cpu"))
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or SETTINGS:
        path = folder / f"campplus-{name}.onnx"
        torch.onnx.export(model, (torch.zeros(1, 100, 80),), path, dynamo=False, **SETTINGS[name])
        if name == "published":
            label_as_published(path)
    if not sys.argv[2:]:
        skeletons.strip(folder, lambda values: torch.from_numpy(values).sqrt().numpy())
