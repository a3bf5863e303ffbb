"""Prints a CRC-32 of ml_dtypes' result for every input of each narrow conversion.

python record_ml_dtypes.py > ml_dtypes.txt
"""

import zlib

import ml_dtypes
import numpy as np

FORMATS = {
    "Float16": np.dtype(np.float16),
    "BFloat16": np.dtype(ml_dtypes.bfloat16),
    "E4M3": np.dtype(ml_dtypes.float8_e4m3fn),
    "E5M2": np.dtype(ml_dtypes.float8_e5m2),
}
INTEGERS = {name: np.dtype(name) for name in ("int16", "uint16")}


def main() -> None:
    print(f"# ml_dtypes {ml_dtypes.__version__}: from, to, checksum")
    for source_name, source in (FORMATS | INTEGERS).items():
        inputs = np.arange(256**source.itemsize, dtype=f"u{source.itemsize}")
        for target_name, target in FORMATS.items():
            results = inputs.view(source).astype(target)
            bits = results.view(f"u{target.itemsize}").astype("<u2")
            bits[np.isnan(results)] = 0xFFFF
            print(source_name, target_name, f"{zlib.crc32(bits.tobytes()):08x}")


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
