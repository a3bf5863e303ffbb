"""Record what Python's gguf gives: python record_gguf.py > gguf.txt

gguf_test.go builds the same inputs.
"""

import hashlib
import zlib
from importlib.metadata import version
from typing import Any

import gguf
import numpy as np

READ = """
F32 F16 BF16 Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS MXFP4
"""
WRITTEN = "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0"
BLOCKS = 2003


def noise(size: int) -> Any:
    digests = (hashlib.sha256(b"%d" % i).digest() for i in range(size // 32 + 1))
    return np.frombuffer(b"".join(digests)[:size], np.uint8)


def inputs() -> dict[str, Any]:
    """Return blocks of exact float32 values. Few levels make ties of every kind."""
    words = noise(BLOCKS * 32 * 2).view("<i2").reshape(BLOCKS, 32).astype(np.int32)
    index = np.arange(BLOCKS).reshape(BLOCKS, 1)
    halves = (words >> 7) / 2
    halves[:, 5] = 127
    return {
        "fine": np.ldexp(words, -(index % 40)),
        "coarse": np.ldexp(words >> (11 + index % 5), -(index % 7)),
        "halves": np.clip(halves, -127, 127),
        "positive": np.ldexp(words + 40000, -10),
        "tiny": np.ldexp(words, -(110 + index % 40)),
        "constant": np.ldexp(np.repeat(words[:, :1] >> 13, 32, axis=1), -3),
    }


def main() -> None:
    print(f"# gguf {version('gguf')}: the CRC-32 of each result, with NaNs as all ones")
    for name in READ.split():
        kind = gguf.GGMLQuantizationType[name]
        values = gguf.dequantize(noise(BLOCKS * gguf.GGML_QUANT_SIZES[kind][1]), kind)
        bits = np.where(np.isnan(values), 0xFFFFFFFF, values.view("<u4")).astype("<u4")
        print(f"Dequantize {name} {zlib.crc32(bits.tobytes()):08x}")
    for name in WRITTEN.split():
        for label, x in inputs().items():
            data = gguf.quantize(x.astype(np.float32), gguf.GGMLQuantizationType[name])
            print(f"Quantize {name} {label} {zlib.crc32(data.tobytes()):08x}")


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
