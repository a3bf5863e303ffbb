"""torch on a layer of images, in each of its layouts, with the conversions left out.

The setup runs once for each layout, and image(x) converts a buffer to that layout.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

# "prepacked" is channels-last with weights that oneDNN has laid out, and a fused
# epilogue: what torch.compile makes of frozen weights. "blocked" is oneDNN's nChw8c.
LAYOUTS = ("contiguous", "channels_last", "prepacked", "blocked")

# Each activation in place, and as oneDNN's name and arguments.
ACTIVATIONS: dict[str, tuple[Callable[[Any], Any], str, list[float]]] = {
    "": (lambda x: x, "none", []),
    "relu": (torch.relu_, "relu", []),
    "relu6": (partial(functional.hardtanh_, min_val=0, max_val=6), "hardtanh", [0, 6]),
}

# The call to time, and one that then returns its result in hilo's layout.
Way = tuple[Callable[[], object], Callable[[], Any]]


def image(layout: str, x: Any) -> Any:
    """Converts [images, height, width, channels]."""
    x = x.permute(0, 3, 1, 2)
    if layout == "contiguous":
        return x.contiguous()
    if layout == "blocked":
        # Only a layer's result is blocked, so x goes through one that changes nothing.
        ones = torch.ones(x.shape[1], 1, 1, 1).to_mkldnn()
        return functional.conv2d(x.contiguous().to_mkldnn(), ones, groups=x.shape[1])
    return x


def convolution(
    layout: str,
    x: Any,
    w: Any,
    bias: Any,
    residual: Any,
    activation: str,
    **window: Any,
) -> Callable[[], Any]:
    """activation(conv2d(x, w, bias, **window) + residual), with w laid out ahead."""
    activate, name, scalars = ACTIVATIONS[activation]
    sizes = [window[key] for key in ("padding", "stride", "dilation", "groups")]
    if layout == "prepacked":
        w = torch.ops.mkldnn._reorder_convolution_weight(w, *sizes, x.shape)
        fused = torch.ops.mkldnn._convolution_pointwise
        if residual is None:
            return partial(fused.default, x, w, bias, *sizes, name, scalars, "")
        epilogue = ("add", 1.0, name if activation else None, scalars, "")
        return partial(fused.binary, x, residual, w, bias, *sizes, *epilogue)
    if layout == "blocked":
        w = torch._C._nn.mkldnn_reorder_conv2d_weight(w.to_mkldnn(), *sizes, x.shape)
        bias = bias.to_mkldnn()
    elif layout == "channels_last":
        w = w.contiguous(memory_format=torch.channels_last)
    convolve = partial(functional.conv2d, x, w, bias, **window)
    if residual is None:
        return lambda: activate(convolve())
    return lambda: activate(convolve().add_(residual))


def transposed_convolution(
    layout: str, x: Any, w: Any, bias: Any, **window: Any
) -> Callable[[], Any]:
    """conv_transpose2d(x, w, bias, **window), with w laid out ahead."""
    if layout == "prepacked":
        keys = ("padding", "output_padding", "stride", "dilation", "groups")
        sizes = [window[key] for key in keys]
        w = torch.ops.mkldnn._reorder_convolution_transpose_weight(w, *sizes, x.shape)
        fused = torch.ops.mkldnn._convolution_transpose_pointwise.default
        return partial(fused, x, w, bias, *sizes, "none", [], "")
    if layout == "channels_last":
        w = w.contiguous(memory_format=torch.channels_last)
    return partial(functional.conv_transpose2d, x, w, bias, **window)


def prepare(layout: str, scope: dict[str, Any], setup: str, expression: str) -> Way:
    helpers: tuple[Any, ...] = (image, convolution, transposed_convolution)
    scope = scope | {f.__name__: partial(f, layout) for f in helpers}
    scope |= {"torch": torch, "F": functional}
    exec(setup, scope)  # noqa: S102 - the code is a string of the Go program's
    run = eval("lambda: " + expression, scope)
    run()
    return run, lambda: run().to_dense().permute(0, 2, 3, 1)


def ways(scope: dict[str, Any], setup: str, expression: str) -> list[Way]:
    """The layer in each layout that torch has it for. Any layer has the first."""
    found = [prepare(LAYOUTS[0], scope, setup, expression)]
    for layout in LAYOUTS[1:]:
        try:
            found.append(prepare(layout, scope, setup, expression))
        except RuntimeError:
            continue
    return found


def idle_call() -> Callable[[], object]:
    """A call that does next to no work."""
    return partial(functional.avg_pool2d, torch.zeros(1, 1, 1, 1), 1)
