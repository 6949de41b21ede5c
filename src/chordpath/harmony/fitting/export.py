"""The network as an ONNX graph, for the analyser to run without torch, and back, to train it further."""

import io
import warnings

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from chordpath.harmony.fitting import format_1
from chordpath.harmony.fitting.network import Network, Shape
from chordpath.harmony.fitting.repertoires import statistics
from chordpath.harmony.full.inputs import FRAME_CHANNELS, PITCH_CHANNELS
from chordpath.harmony.full.scorer import NetworkScorer
from chordpath.harmony.full.vocabulary import KEYS, Vocabulary

SUPPOSED_KEYS = 3  # With two, a path cannot keep its key where three are about as likely.
UNLIKELY = -4.0  # The logit that a new function starts from.
BY_FRAME = {"pitches": (64, 12, PITCH_CHANNELS), "frames": (64, FRAME_CHANNELS), "claims": (64, KEYS)}


class Inference(nn.Module):
    """One piece's probabilities, with functions worked out for each frame's likeliest keys."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pitches: Tensor, frames: Tensor, claims: Tensor, style: Tensor) -> tuple[Tensor, ...]:
        styles, mixture = self.network.classifier(statistics(pitches, frames), style)
        scores = self.network(pitches[None], frames[None], mixture[None, None])
        unclaimed = (1 - claims.sum(dim=1, keepdim=True)).clamp(min=0)
        key, keys = (claims + unclaimed * scores.key.softmax(dim=1)).topk(SUPPOSED_KEYS)
        cadence, phrase_end = self.network.phrases(scores.summary, keys[:, :1], pitches[None], frames[None])
        return (
            keys,
            key[None],
            self.network.functions(scores, keys).softmax(dim=2)[None],
            scores.chord.softmax(dim=1),
            self.network.inversions(scores)[None],
            scores.change.softmax(dim=1),
            torch.cat([cadence.softmax(dim=1)[:, 1:], phrase_end.sigmoid()[:, None]], dim=1),
            styles,
        )


def to_onnx(network: Network) -> bytes:
    """Constants are not folded, so the graph holds each parameter once, under its own name."""
    file, example = io.BytesIO(), BY_FRAME | {"style": network.classifier.styles.shape[1:]}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Inference(network).cpu().eval(),
            tuple(torch.zeros(shape) for shape in example.values()),
            file,  # type: ignore[arg-type]
            input_names=list(example),
            dynamic_axes={name: {0: "time"} for name in BY_FRAME},
            opset_version=17,
            do_constant_folding=False,
            dynamo=False,
        )
    return file.getvalue()


def _parameters_of(graph: bytes) -> dict[str, np.ndarray]:
    """The parameters of the network that `to_onnx` exported, by name."""
    stored = onnx.load_from_string(graph).graph
    arrays = {each.name: onnx.numpy_helper.to_array(each) for each in stored.initializer}
    # The export keeps just one of several equal parameters.
    copies = (node for node in stored.node if node.op_type == "Identity" and node.input[0] in arrays)
    arrays |= {node.output[0]: arrays[node.input[0]] for node in copies}
    return {name.removeprefix("network."): array for name, array in arrays.items()}


def restored(start: NetworkScorer, vocabulary: Vocabulary, styles: int, shape: Shape) -> Network:
    """The scorer's network with room for more inputs, styles and functions, which add nothing as yet."""
    network = Network(vocabulary, styles, shape).eval()
    stored = (_parameters_of if start.shape else format_1.parameters_of)(start.onnx)
    room = vocabulary.functions.shape[1] - start.vocabulary.functions.shape[1]
    for name, fill in ("function.weight", 0), ("function.bias", UNLIKELY):
        modes = np.split(stored[name], 2)
        stored[name] = np.concatenate([[*mode, *np.full((room, *mode.shape[1:]), fill)] for mode in modes])
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            if name in stored:
                parameter.zero_()[tuple(map(slice, stored[name].shape))] = torch.tensor(stored[name])
    return network
