"""The network as an ONNX graph, for the analyser to run without torch."""

import tempfile
import warnings
from pathlib import Path

import onnxruntime
import torch
from torch import Tensor, nn

from chordpath.harmony.full.gate import character
from chordpath.harmony.full.inputs import FRAME_CHANNELS, PITCH_CHANNELS
from chordpath.harmony.full.network import Network
from chordpath.harmony.full.vocabulary import KEYS

SUPPOSED_KEYS = 3
# The common voice has heard the favoured too. Below this likeness, the second voice leans away.
NEUTRAL = 0.3
EXAMPLE = {"pitches": (64, 12, PITCH_CHANNELS), "frames": (64, FRAME_CHANNELS), "claims": (64, KEYS)}


class Listener(nn.Module):
    """One piece's probabilities in both voices, with functions worked out for each frame's likeliest keys."""

    def __init__(self, network: Network, gate: nn.Linear) -> None:
        super().__init__()
        self.network, self.gate = network, gate

    def forward(self, pitches: Tensor, frames: Tensor, claims: Tensor) -> tuple[Tensor, ...]:
        hidden = self.network(pitches[None], frames[None])
        lean = self.gate(character(hidden, frames)).sigmoid() - NEUTRAL
        both = self.network.scores(hidden, lean * torch.tensor([0.0, 1.0]).reshape(2, 1, 1, 1))
        unclaimed = (1 - claims.sum(dim=1, keepdim=True)).clamp(min=0)
        key = claims + unclaimed * both.key.softmax(dim=1).reshape(2, -1, KEYS)
        keys = key.sum(dim=0).topk(SUPPOSED_KEYS).indices
        function = self.network.functions(both, keys.repeat(2, 1)).softmax(dim=2)
        function, chord, inversion, change = (
            x.reshape(2, -1, *x.shape[1:]) for x in (function, both.chord, both.inversion, both.change)
        )
        key = key.gather(2, keys.expand(2, -1, -1))
        return keys, key, function, chord[0].softmax(dim=1), inversion, change[0].softmax(dim=1)


def to_onnx(network: Network, gate: nn.Linear) -> bytes:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        traced, folded = Path(folder, "traced.onnx"), Path(folder, "folded.onnx")
        torch.onnx.export(
            Listener(network, gate).eval(),
            tuple(torch.zeros(shape) for shape in EXAMPLE.values()),
            traced,
            input_names=list(EXAMPLE),
            dynamic_axes={name: {0: "time"} for name in EXAMPLE},
            opset_version=17,
            dynamo=False,
        )
        # Folding the constants here speeds every start. The basic level keeps to standard ONNX.
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folded)
        onnxruntime.InferenceSession(traced, options, providers=["CPUExecutionProvider"])
        return folded.read_bytes()
