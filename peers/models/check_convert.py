"""Check examples/convert on a real checkpoint against numpy and ml_dtypes."""

from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from common import BERT, Checks, built, run, weights_file
from safetensors import deserialize, safe_open

FORMATS: dict[str, tuple[str, Any]] = {
    "f32": ("F32", np.float32),
    "f16": ("F16", np.float16),
    "bf16": ("BF16", ml_dtypes.bfloat16),
    "e4m3": ("F8_E4M3", ml_dtypes.float8_e4m3fn),
    "e5m2": ("F8_E5M2", ml_dtypes.float8_e5m2),
}
NUMPY_TYPES = dict(FORMATS.values())

Tensors = dict[str, tuple[str, list[int], bytes]]


def read(path: Path) -> Tensors:
    contents = deserialize(path.read_bytes())  # type: ignore[no-untyped-call]
    return {
        name: (tensor["dtype"], tensor["shape"], bytes(tensor["data"]))
        for name, tensor in contents
    }


def metadata(path: Path) -> dict[str, str] | None:
    with safe_open(path, "numpy") as file:
        found: dict[str, str] | None = file.metadata()
    return found


def converted(tensors: Tensors, to: str) -> Tensors:
    """Return what numpy and ml_dtypes make of the floating-point tensors."""
    result = dict(tensors)
    for name, (dtype, shape, data) in tensors.items():
        if dtype in NUMPY_TYPES:
            values = np.frombuffer(data, NUMPY_TYPES[dtype]).astype(np.float32)
            result[name] = (to, shape, values.astype(NUMPY_TYPES[to]).tobytes())
    return result


def check(checks: Checks, program: Path, source: Path, name: str) -> Path:
    output = program.with_name(f"{source.stem}-{name}.safetensors")
    printed = run(program, source, output, "-to", name).stdout
    tier = printed.split()[-2]
    got, want = read(output), converted(read(source), FORMATS[name][0])
    wrong = sorted(key for key in got | want if got.get(key) != want.get(key))
    checks.expect(
        not wrong and metadata(output) == metadata(source),
        f"{source.stem} to {name} on {tier}: the metadata and {len(want)} tensors, "
        f"byte for byte {wrong or ''}",
    )
    return output


def main() -> None:
    checks = Checks()
    with built("./convert") as folder:
        program = folder / "convert"
        for name in FORMATS:
            output = check(checks, program, weights_file(BERT), name)
            if name != "f32":
                check(checks, program, output, "f32")
    checks.exit()


if __name__ == "__main__":
    main()
