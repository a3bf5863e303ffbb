"""Hold package onnx to ONNX Runtime's results on real models, and to its own bits.

Two models magnify rounding errors, so that ONNX Runtime differs from itself when its
optimizations are off. Those are cut into stages, and each of our stages starts from
ONNX Runtime's values. Then every node is held to a tight bound all the same.
"""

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
from safetensors.numpy import load_file, save_file

# The root mean square of the difference, over that of ONNX Runtime's output.
TOLERANCE = 3e-5
# A small change in a sound's phase moves every sample.
PIPER_TOLERANCE = 3e-4
# Kokoro takes sines of angles up to 6,000, whose ULP is 5e-4. ONNX Runtime's own
# sines move by 1.4e-3 when its optimizations are off.
SINES_TOLERANCE = 1e-2
# How much further than ONNX Runtime's the int8 MiniLM may be from the float32 one.
# Over ten inputs the ratio was 0.92 to 1.06.
MOST_LOSS = 1.15

GENERATOR = "/decoder/decoder/generator/"
ANGLES, SPECTRUM, PHASES = (
    f"{GENERATOR}{node}_output_0"
    for node in ("m_source/l_sin_gen/Resize_1", "STFT", "Where_1")
)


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


def staged_difference(
    folder: Path, name: str, cuts: list[str], at_cuts: bool = True
) -> float:
    """Return the worst at the cuts and the outputs. Our nodes read the peer's cuts."""
    source, inputs = files(name)
    model, copy, given = onnx.load(source), folder / "cut.onnx", folder / "given"

    def declared(value: str) -> onnx.ValueInfoProto:
        return onnx.helper.make_tensor_value_info(value, onnx.TensorProto.FLOAT, None)

    model.graph.output.extend(declared(cut) for cut in cuts)
    onnx.save(model, copy)
    want = outputs(folder, *ONNX_RUNTIME, copy, inputs, 1)

    renamed = {cut: f"{cut} as given" for cut in cuts}
    model.graph.input.extend(declared(value) for value in renamed.values())
    for node in model.graph.node:
        node.input[:] = [renamed.get(value, value) for value in node.input]
    onnx.save(model, copy)
    save_file(load_file(inputs) | {renamed[cut]: want[cut] for cut in cuts}, given)
    got = outputs(folder, folder / "runonnx", copy, given, 1)
    if not at_cuts:
        for cut in cuts:
            del got[cut], want[cut]
    return difference(got, want)


def hold(checks: Checks, what: str, error: float, bound: float = TOLERANCE) -> None:
    checks.expect(error <= bound, f"{what}: {error:.2e}, and at most {bound:.2e}")


def check_kokoro(checks: Checks, folder: Path) -> None:
    """It reads the phases of bins that hold only rounding errors.

    So one ULP in its style moves ONNX Runtime's own sound by 0.3 to 0.75.
    """
    error = staged_difference(folder, "kokoro", [ANGLES, SPECTRUM, PHASES])
    hold(checks, "kokoro, in stages", error)
    error = staged_difference(folder, "kokoro", [PHASES], at_cuts=False)
    hold(checks, "kokoro, given only its phases", error, SINES_TOLERANCE)


def check_bytes(checks: Checks, folder: Path, name: str, got: Tensors) -> None:
    """One value that rounds to the next byte changes thousands a layer later."""
    model, inputs = files(name)
    nodes = onnx.load(model).graph.node
    rounded = {n.input[0] for n in nodes if n.op_type == "DynamicQuantizeLinear"}
    hold(checks, f"{name}, in stages", staged_difference(folder, name, sorted(rounded)))

    exact = outputs(folder, *ONNX_RUNTIME, *files(name.removesuffix("-int8")), 1)
    theirs = difference(outputs(folder, *ONNX_RUNTIME, model, inputs, 1), exact)
    hold(checks, f"{name}, from float32", difference(got, exact), MOST_LOSS * theirs)


def check(checks: Checks, folder: Path, name: str, tiers: list[str]) -> None:
    program, (model, inputs) = folder / "runonnx", files(name)
    got = outputs(folder, program, model, inputs, 1)
    if name == "kokoro":
        check_kokoro(checks, folder)
    elif name == "minilm-int8":
        check_bytes(checks, folder, name, got)
    else:
        error = difference(got, outputs(folder, *ONNX_RUNTIME, model, inputs, 1))
        hold(checks, name, error, PIPER_TOLERANCE if name == "piper" else TOLERANCE)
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
