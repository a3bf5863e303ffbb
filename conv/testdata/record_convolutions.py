"""Records torch's convolutions, in float64, as convolutions.json beside this script.

The operands are formulas, which ../recorded_convolution_test.go repeats.
"""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch.nn import functional

MOST_VALUES = 60  # of each result, at even steps


class Layer(NamedTuple):
    """A tuple has a number for each dimension. Extra makes the layer transposed."""

    channels: tuple[int, int]
    size: tuple[int, ...]
    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    padding: tuple[int, ...]
    groups: int = 1
    extra: tuple[int, ...] | None = None


LAYERS = [
    Layer((3, 5), (9, 8), (7, 7), (2, 2), (1, 1), (3, 3)),
    Layer((4, 6), (5, 7), (2, 3), (1, 2), (2, 1), (1, 0), groups=2),
    Layer((3, 6), (4, 5), (3, 3), (1, 1), (1, 1), (1, 1), groups=3),
    Layer((5, 4), (11,), (4,), (3,), (2,), (5,)),
    # These two are large enough for Winograd's method.
    Layer((16, 32), (8, 11), (3, 3), (1, 1), (1, 1), (1, 1)),
    Layer((48, 48), (64,), (3,), (1,), (2,), (2,)),
    Layer((3, 2), (3, 4), (4, 4), (2, 2), (1, 1), (1, 1), extra=(0, 0)),
    Layer((4, 6), (3, 2), (3, 2), (2, 3), (2, 1), (1, 0), groups=2, extra=(1, 2)),
    Layer((3, 3), (2, 3), (3, 3), (2, 2), (1, 3), (0, 2), groups=3, extra=(1, 0)),
    Layer((6, 2), (4,), (16,), (8,), (1,), (4,), extra=(0,)),
    Layer((2, 3), (5,), (3,), (4,), (6,), (2,), extra=(3,)),
]


def formula(prime: int, *shape: int) -> Any:
    i = torch.arange(1, math.prod(shape) + 1)
    return (i * i * 37 % prime - prime // 2).double().reshape(shape) / 512


def record(layer: Layer) -> dict[str, Any]:
    (inputs, outputs), groups = layer.channels, layer.groups
    x = formula(1009, 1, *layer.size, inputs).movedim(-1, 1)
    window = {key: getattr(layer, key) for key in ("stride", "dilation", "padding")}
    if layer.extra is None:
        name, shape = "conv", (outputs, inputs // groups)
    else:
        name, shape = "conv_transpose", (inputs, outputs // groups)
        window["output_padding"] = layer.extra
    convolve = getattr(functional, f"{name}{len(layer.size)}d")
    w, bias = formula(1013, *shape, *layer.kernel), formula(1019, outputs)
    y = convolve(x, w, bias, groups=groups, **window).movedim(1, -1).flatten()
    step = math.ceil(len(y) / MOST_VALUES) | 1
    values = [round(value, 6) for value in y[::step].tolist()]
    return layer._asdict() | {"elements": len(y), "step": step, "values": values}


lines = ",\n".join(json.dumps(record(layer), separators=(",", ":")) for layer in LAYERS)
Path(__file__).with_name("convolutions.json").write_text(f"[\n{lines}\n]\n")
