"""The parameters of a network in a model file of format 1, as those of today's network."""

import numpy as np
import onnx

from chordpath.harmony.fitting.network import Shape
from chordpath.music.label import QUALITIES

SHAPE = Shape(width=48, shared=6, context_width=80, context_dilations=(2, 4), summary=16, function_width=128)
LAYERS = {
    "layers.0": "early.0",
    "layers.1": "early.1",
    "layers.2": "context",
    "layers.3": "late.0",
    "layers.4": "late.1",
}
OLD_QUALITIES = 12
UNLIKELY = -6.0  # The logit of each quality that it lacked.


def parameters_of(graph: bytes) -> dict[str, np.ndarray]:
    """Its graph has lost most parameters' names, but each node still names the layer that it came from."""
    stored = onnx.load_from_string(graph).graph
    arrays = {each.name: onnx.numpy_helper.to_array(each) for each in stored.initializer}
    found = {name.removeprefix("network."): array for name, array in arrays.items()}
    for node in stored.node:
        layer = node.name.rpartition("/")[0].removeprefix("/network").strip("/")
        layer = layer.replace("layers/", "").replace("after/", "").replace("/", ".")
        if node.op_type == "LSTM":
            found |= _lstm(layer, *(arrays[name] for name in node.input[1:4]))
        elif node.op_type == "MatMul" and f"{layer}.bias" in found:
            found[f"{layer}.weight"] = arrays[node.input[1]].T
        elif node.op_type == "MatMul":  # The matrix of all intervals, once for each pitch class.
            found[f"{layer}.intervals.weight"] = np.split(arrays[node.input[1]].T, 12)[0]
    for kind, fill in ("weight", 0), ("bias", UNLIKELY):
        heads = found[f"heads.{kind}"]
        keys_and_chords, found[f"inversion.{kind}"], change, summary = np.split(heads, [16, 64, 68])
        new_chords = np.full((len(QUALITIES) - OLD_QUALITIES, *heads.shape[1:]), fill)
        found[f"heads.{kind}"] = np.concatenate(
            [keys_and_chords, new_chords, change, 0 * change[:1], summary]
        )
    found["mode"] = found["mode.weight"]
    return {LAYERS.get(name[:8], name[:8]) + name[8:]: array for name, array in found.items()}


def _lstm(layer: str, inputs: np.ndarray, states: np.ndarray, biases: np.ndarray) -> dict[str, np.ndarray]:
    """ONNX orders the gates input, output, forget, cell, and torch puts the output last."""
    names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    return {
        f"{layer}.{name}_l0{suffix}": np.concatenate([np.split(array[way], 4)[gate] for gate in (0, 2, 3, 1)])
        for name, array in zip(names, (inputs, states, *np.split(biases, 2, axis=1)), strict=True)
        for way, suffix in enumerate(("", "_reverse"))
    }
