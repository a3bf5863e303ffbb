"""Record what ONNX Runtime gives: python record_linear.py > linear.txt

It fails unless onnx's reference agrees. linear_test.go builds the same inputs.
"""

import hashlib
import zlib
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper
from onnx.reference import ReferenceEvaluator

ROWS, COLS = 40, 53


def noise(size: int) -> Any:
    digests = (hashlib.sha256(b"%d" % i).digest() for i in range(size // 32 + 1))
    return np.frombuffer(b"".join(digests)[:size], np.uint8)


def run(op: str, inputs: list[Any], results: list[Any]) -> list[Any]:
    def tensor(name: str, dtype: Any) -> Any:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return helper.make_tensor_value_info(name, kind, None)

    feed = {f"in{i}": np.asarray(value) for i, value in enumerate(inputs)}
    names = [f"out{i}" for i in range(len(results))]
    graph = helper.make_graph(
        [helper.make_node(op, list(feed), names)],
        op,
        [tensor(name, value.dtype) for name, value in feed.items()],
        [tensor(name, dtype) for name, dtype in zip(names, results, strict=True)],
    )
    opsets = [helper.make_opsetid("", 21)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    got = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)
    reference: Any = ReferenceEvaluator(model).run(None, feed)
    for ours, theirs in zip(got, reference, strict=True):
        assert ours.tobytes() == theirs.tobytes(), f"the reference differs in {op}"
    return list(got)


def record(label: str, op: str, inputs: list[Any], results: list[Any]) -> None:
    data = b"".join(result.tobytes() for result in run(op, inputs, results))
    print(f"{op} {label} {zlib.crc32(data):08x}")


def main() -> None:
    versions = f"onnxruntime {onnxruntime.__version__} and onnx {onnx.__version__}"
    print(f"# {versions}: the CRC-32 of each operator's results")
    words = noise(ROWS * COLS * 4).view("<i4").reshape(ROWS, COLS)
    column_scales = np.arange(1, COLS + 1, dtype=np.float32) / np.float32(97)
    for sharing, scale in ("tensor", column_scales[6]), ("columns", column_scales):
        # Multiples of half a scale are ties or miss one by a rounding,
        # so only a true division gets them right.
        x = (words >> 21).astype(np.float32) / np.float32(2) * scale
        for kind in np.uint8, np.int8:
            label = f"{kind.__name__} {sharing}"
            zero = noise(COLS).view(kind)
            zero = zero if sharing == "columns" else zero[0]
            record(label, "QuantizeLinear", [x, scale, zero], [kind])
            record(
                label,
                "DequantizeLinear",
                [words.astype(kind), scale, zero],
                [np.float32],
            )
        record(f"int32 {sharing}", "DequantizeLinear", [words, scale], [np.float32])
    x = (words >> 12).astype(np.float32) / np.float32(1000)
    for label, values in (
        ("mixed", x + np.float32(200)),
        ("positive", abs(x)),
        ("negative", -abs(x)),
    ):
        record(
            label, "DynamicQuantizeLinear", [values], [np.uint8, np.float32, np.uint8]
        )


if __name__ == "__main__":
    main()
