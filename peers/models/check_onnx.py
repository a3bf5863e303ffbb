"""Hold package onnx to ONNX Runtime's results on real models, and to its own bits."""

import argparse
import os
from pathlib import Path

import numpy as np
import onnx
import onnx_server
from common import Checks, built
from encoder import Refused
from onnx_models import MODELS, Tensors, files
from onnx_server import ONNX_RUNTIME, Server
from safetensors.numpy import load_file

# The root mean square of the difference, over that of ONNX Runtime's output.
TOLERANCE = 1e-4
LOOSER = {
    # A small change in a sound's phase moves every sample.
    "piper": 1e-3,
    "kokoro": 2e-2,
    # One value that rounds to the next byte changes thousands a layer later.
    # Quantizing has moved this model's output by 0.2.
    "minilm-int8": 0.1,
}


def without_phase(kokoro: Path, copy: Path) -> Path:
    """Give the vocoder its source's magnitudes twice, in place of their phases.

    Rounding errors decide whether many of those are pi or -pi, so ONNX Runtime's own
    sound changes by 0.4 to 0.9 when its optimizations are turned off.
    """
    model = onnx.load(kokoro)
    both = "/decoder/decoder/generator/Concat_3_output_0"
    (concat,) = [node for node in model.graph.node if both in node.output]
    concat.input[1] = concat.input[0]
    onnx.save(model, copy)
    return copy


def outputs(folder: Path, *command: object, **variables: str) -> Tensors:
    """Return those of a warm run."""
    file = folder / "outputs.safetensors"
    with Server(*command, **variables) as server:
        server.run(2, save=file)
    return dict(load_file(file))


def difference(got: Tensors, want: Tensors) -> float:
    """Return the worst output's."""
    if {k: v.shape for k, v in got.items()} != {k: v.shape for k, v in want.items()}:
        return float("inf")
    norm = np.linalg.norm
    return float(np.max([norm(got[k] - want[k]) / norm(want[k]) for k in want]))


def check(checks: Checks, folder: Path, name: str, tiers: list[str]) -> None:
    program, (model, inputs) = folder / "runonnx", files(name)
    got = comparable = outputs(folder, program, model, inputs, 1)
    steady = model
    if name == "kokoro":
        steady = without_phase(model, folder / "steady.onnx")
        comparable = outputs(folder, program, steady, inputs, 1)
    error = difference(comparable, outputs(folder, *ONNX_RUNTIME, steady, inputs, 1))
    passed = error <= LOOSER.get(name, TOLERANCE)
    what = name if steady == model else f"{name} without its phases"
    checks.expect(passed, f"{what}: differs from ONNX Runtime by {error:.1e}")
    for tier in "", *tiers:
        again = outputs(folder, program, model, inputs, 3, HILO_TIER=tier)
        same = all(got[k].tobytes() == again[k].tobytes() for k in got)
        checks.expect(same, f"{name}: the same bits on 3 threads {tier}".strip())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", choices=MODELS, nargs="+", default=MODELS)
    parser.add_argument("--tiers", nargs="*", default=["avx2", "scalar"])
    args = parser.parse_args()
    checks = Checks()
    os.environ["CGO_ENABLED"] = "0"
    with built(onnx_server.PACKAGE) as folder:
        for name in args.models:
            try:
                check(checks, folder, name, args.tiers)
            except Refused as error:
                checks.expect(False, f"{name}: {error}")
    checks.exit()


if __name__ == "__main__":
    main()
