"""The network as an ONNX graph, for the analyser to run without torch."""

import io
import warnings

import torch
from torch import Tensor, nn

from chordpath.harmony.full.inputs import FRAME_CHANNELS, PITCH_CHANNELS
from chordpath.harmony.full.network import Network
from chordpath.harmony.full.vocabulary import KEYS

SUPPOSED_KEYS = 3
STYLE = 1.0


class Listener(nn.Module):
    """One piece's probabilities, with its functions worked out for the likeliest keys of each frame."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pitches: Tensor, frames: Tensor, claims: Tensor) -> tuple[Tensor, ...]:
        scores = self.network(pitches[None], frames[None], torch.full_like(frames[None, :, :1], STYLE))
        unclaimed = (1 - claims.sum(dim=1, keepdim=True)).clamp(min=0)
        key, keys = (claims + unclaimed * scores.key.softmax(dim=1)).topk(SUPPOSED_KEYS)
        function = self.network.functions(scores, keys).softmax(dim=2)
        return (
            keys,
            key,
            function,
            scores.chord.softmax(dim=1),
            scores.inversion,
            scores.change.softmax(dim=1),
        )


def to_onnx(network: Network) -> bytes:
    example = {"pitches": (64, 12, PITCH_CHANNELS), "frames": (64, FRAME_CHANNELS), "claims": (64, KEYS)}
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Listener(network).eval(),
            tuple(torch.zeros(shape) for shape in example.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(example),
            dynamic_axes={name: {0: "time"} for name in example},
            opset_version=17,
            dynamo=False,
        )
    return graph.getvalue()
