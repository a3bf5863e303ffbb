"""Writes ONNX's node tests to a folder, for TestNodes: python nodetests.py FOLDER

A script that compares with another runtime can import write_case, and give TestNodes
a folder of its own.
"""

import json
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests


def write_tensors(folder: Path, prefix: str, values: Sequence[Any]) -> None:
    """Leaves out sequences and optionals, which no model may take or return."""
    for i, value in enumerate(values):
        if isinstance(value, np.ndarray | np.generic):
            value = onnx.numpy_helper.from_array(np.asarray(value))
        if isinstance(value, onnx.TensorProto):
            (folder / f"{prefix}_{i}.pb").write_bytes(value.SerializeToString())


def write_case(
    folder: Path,
    model: Any,
    data_sets: Sequence[tuple[Sequence[Any], Sequence[Any]]],
    rtol: float = 1e-3,
    atol: float = 1e-7,
) -> None:
    """Each data set is the inputs and the expected outputs, in the model's order."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    (folder / "data.json").write_text(json.dumps({"rtol": rtol, "atol": atol}))
    for i, (inputs, outputs) in enumerate(data_sets):
        data = folder / f"test_data_set_{i}"
        data.mkdir(exist_ok=True)
        write_tensors(data, "input", inputs)
        write_tensors(data, "output", outputs)


def main(folder: Path) -> None:
    """The file named version is written last, and marks the folder as complete."""
    version = folder / "version"
    if version.exists() and version.read_text() == onnx.__version__:
        return
    warnings.simplefilter("ignore")  # Some cases overflow on purpose.
    cases: list[Any] = load_model_tests(kind="node")
    for case in cases:
        write_case(folder / case.name, case.model, case.data_sets, case.rtol, case.atol)
    version.write_text(onnx.__version__)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
