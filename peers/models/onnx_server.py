"""Run an ONNX model in a process of its own, with hilo or with ONNX Runtime.

examples/internal/cmd/runonnx is the first. This file, run alone, is the second,
with the same arguments and requests.
"""

import json
import re
import sys
import time
from pathlib import Path
from typing import Any

from encoder import Encoder, Refused

PACKAGE = "./internal/cmd/runonnx"
ONNX_RUNTIME = sys.executable, __file__


class Server(Encoder):
    """Takes a program, the model, its inputs and the number of threads."""

    def run(self, runs: int, save: Path | str = "") -> Any:
        """Return the Tier, and the Seconds of each run. The first opens the model."""
        assert self.stdin and self.stdout and self.stderr
        request = json.dumps({"Runs": runs, "Save": str(save)})
        print(request, file=self.stdin, flush=True)
        if not (line := self.stdout.readline()):
            raise Refused(self.stderr.read().strip())
        return json.loads(line)

    def memory(self) -> int:
        """Return the bytes that the process has resident. It needs Linux."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return 1024 * int(re.findall(r"VmRSS:\s*(\d+)", status)[0])


def serve(model: str, inputs_file: str, threads: str) -> None:
    import onnxruntime
    from safetensors.numpy import load_file, save_file

    onnxruntime.set_default_logger_severity(3)
    options = onnxruntime.SessionOptions()  # All its optimizations are on by default.
    options.intra_op_num_threads = int(threads)
    inputs, session = load_file(inputs_file), None
    for line in sys.stdin:
        request, seconds = json.loads(line), []
        for _ in range(request["Runs"]):
            start = time.perf_counter()
            session = session or onnxruntime.InferenceSession(model, options)
            outputs = session.run(None, inputs)
            seconds.append(time.perf_counter() - start)
        if session and request["Save"]:
            names = [output.name for output in session.get_outputs()]
            save_file(dict(zip(names, outputs, strict=True)), request["Save"])
        print(json.dumps({"Seconds": seconds}), flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
