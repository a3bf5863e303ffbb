"""Records spatial.json: small depthwise layers, poolings and resizings, from torch.

Run it in this folder.
"""

import json
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F

CHANNELS, HEIGHT, WIDTH = 2, 4, 6
LINEAR, HALF_UP, FLOOR = 0, 2, 3  # conv.Interpolation
HALF_PIXEL, ALIGN_CORNERS, ASYMMETRIC = 0, 3, 4  # conv.Coordinates

Case = dict[str, Any]


def patterned(count: int) -> Any:
    """The values of patterned, in helpers_test.go."""
    return torch.tensor([(i * i * 7 % 101 - 50) / 7 for i in range(count)])


IMAGE = (
    patterned(HEIGHT * WIDTH * CHANNELS)
    .reshape(1, HEIGHT, WIDTH, CHANNELS)
    .permute(0, 3, 1, 2)
    .contiguous()
)


def case(layer: str, result: Any, **arguments: Any) -> Case:
    want = [round(v, 5) for v in result.permute(0, 2, 3, 1).flatten().tolist()]
    return {"Layer": layer, "Pixels": HEIGHT * WIDTH, **arguments, "Want": want}


def windowed(
    kernel: int, stride: int, padding: int, dilation: int, ceil: bool
) -> list[Case]:
    axis = {
        "Kernel": kernel,
        "Stride": stride,
        "Dilation": dilation,
        "Before": padding,
        "After": padding,
        "Ceil": ceil,
    }
    window = {"Y": {"Size": HEIGHT, **axis}, "X": {"Size": WIDTH, **axis}}
    results = {"max": F.max_pool2d(IMAGE, kernel, stride, padding, dilation, ceil)}
    if dilation == 1:
        results["mean"] = F.avg_pool2d(IMAGE, kernel, stride, padding, ceil, False)
        results["padded mean"] = F.avg_pool2d(
            IMAGE, kernel, stride, padding, ceil, True
        )
    if not ceil:
        weights = patterned(CHANNELS * kernel * kernel).reshape(
            CHANNELS, 1, kernel, kernel
        )
        results["depthwise"] = F.conv2d(
            IMAGE, weights, None, stride, padding, dilation, CHANNELS
        )
    return [case(layer, result, Window=window) for layer, result in results.items()]


def resized(
    size: tuple[int, int] | None, scales: tuple[float, float] | None
) -> list[Case]:
    cases = []
    for mode, corners, interpolation, coordinates in [
        ("bilinear", False, LINEAR, HALF_PIXEL),
        ("bilinear", True, LINEAR, ALIGN_CORNERS),
        ("nearest", None, FLOOR, ASYMMETRIC),
        ("nearest-exact", None, HALF_UP, HALF_PIXEL),
    ]:
        result = F.interpolate(IMAGE, size, scales, mode, corners)
        y, x = (
            {
                "From": IMAGE.shape[2 + i],
                "To": result.shape[2 + i],
                "Scale": scales[i] if scales else 0,
            }
            for i in (0, 1)
        )
        cases.append(
            case(
                "resize",
                result,
                Resizing={
                    "Y": y,
                    "X": x,
                    "Interpolation": interpolation,
                    "Coordinates": coordinates,
                },
            )
        )
    return cases


def main() -> None:
    windows = [
        (3, 2, 1, 1, False),
        (3, 2, 1, 1, True),
        (3, 3, 1, 1, True),
        (2, 5, 1, 1, True),
        (2, 1, 1, 3, False),
    ]
    cases = [c for window in windows for c in windowed(*window)]
    cases += resized((6, 4), None) + resized((1, 9), None) + resized(None, (0.6, 1.7))
    lines = ",\n".join(json.dumps(c, separators=(",", ":")) for c in cases)
    Path("spatial.json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main()
