"""Recurrent layers and transposed convolutions with random attributes, beside ONNX Runtime."""

import random
from typing import Any

import numpy as np
import pytest
from test_onnx_forms import compare, floats

CELLS = {"RNN": (1, 1), "GRU": (3, 2), "LSTM": (4, 3)}
# With how many of alpha and beta each takes.
ACTIVATIONS = {
    **{"Sigmoid": 0, "Tanh": 0, "Relu": 0, "Softsign": 0, "Softplus": 0, "LeakyRelu": 1},
    **{"ThresholdedRelu": 1, "Elu": 1, "HardSigmoid": 2, "Affine": 2, "ScaledTanh": 2},
}


@pytest.mark.parametrize("seed", range(90))
def test_recurrent_layer(seed: int) -> None:
    draw = random.Random(seed)
    op_type = list(CELLS)[seed % 3]
    gates, functions = CELLS[op_type]
    steps, batch, features, hidden = (draw.choice([1, 2, 3, 5, 17]) for _ in range(4))
    attributes: dict[str, Any] = {
        "hidden_size": hidden,
        "direction": draw.choice(["forward", "reverse", "bidirectional"]),
    }
    directions = 2 if attributes["direction"] == "bidirectional" else 1
    if draw.randrange(2):
        attributes["clip"] = 0.6
    if op_type != "RNN":
        attributes["input_forget" if op_type == "LSTM" else "linear_before_reset"] = seed // 3 % 2
    # ONNX Runtime's RNN gives each function a place in the lists, whether it takes one or not.
    if draw.randrange(2):
        choices = [name for name, count in ACTIVATIONS.items() if op_type != "RNN" or count == 2]
        names = attributes["activations"] = draw.choices(choices, k=functions * directions)
        for place, key in enumerate(["activation_alpha", "activation_beta"]):
            if numbers := [draw.uniform(0.1, 0.6) for name in names if ACTIVATIONS[name] > place]:
                attributes[key] = numbers

    width = gates * hidden
    optional = [
        floats(directions, 2 * width, scale=0.3),
        np.array([draw.randint(0, steps) for _ in range(batch)], "int32"),
        floats(directions, batch, hidden),
    ]
    if op_type == "LSTM":
        optional += [floats(directions, batch, hidden), floats(directions, 3 * hidden, scale=0.3)]
    inputs = [
        floats(steps, batch, features),
        floats(directions, width, features, scale=0.3),
        floats(directions, width, hidden, scale=0.2),
        *(each if draw.randrange(2) else None for each in optional),
    ]
    compare(op_type, inputs, ["y", "h", "c"][: 3 if op_type == "LSTM" else 2], **attributes)


@pytest.mark.parametrize("seed", range(90))
def test_transposed_convolution(seed: int) -> None:
    draw = random.Random(seed)
    axes = 1 + seed % 3

    def each(low: int, high: int) -> list[int]:
        return [draw.randint(low, high) for _ in range(axes)]

    groups, depth, filters = draw.choice([1, 1, 2, 5]), draw.choice([1, 3]), draw.choice([1, 2, 9])
    extents, window, strides, dilations = each(1, 6), each(1, 5), each(1, 4), each(1, 1 + seed % 2)
    attributes: dict[str, Any] = {"group": groups, "strides": strides, "dilations": dilations}
    extra = attributes["output_padding"] = [draw.randrange(stride) for stride in strides]
    whole = [
        (extents[i] - 1) * strides[i] + (window[i] - 1) * dilations[i] + 1 + extra[i]
        for i in range(axes)
    ]
    form = draw.choice(["pads", "output_shape", "SAME_UPPER", "SAME_LOWER", "VALID"])
    if form == "pads":
        attributes["pads"] = [draw.randint(0, (n - 1) // 2) for n in whole + whole]
    elif form == "output_shape":
        attributes["output_shape"] = [max(n - draw.randrange(4), 1) for n in whole]
    # Where the padding would be negative, ONNX Runtime's result is smaller than ONNX's text says.
    elif all(whole[i] >= extents[i] * strides[i] for i in range(axes)):
        attributes["auto_pad"] = form
    inputs = [
        floats(draw.randint(1, 2), groups * depth, *extents),
        floats(groups * depth, filters, *window, scale=0.3),
        floats(groups * filters) if draw.randrange(2) else None,
    ]
    compare("ConvTranspose", inputs, **attributes)
