"""Runs statements on the Go program's buffers: a JSON request a line, a reply a line.

python.go is the other end. A library is imported when a request first names it.
The arguments are the names and sources of this folder's other modules.
"""

import ctypes
import importlib
import json
import math
import mmap
import os
import platform
import sys
import time
import timeit
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

ARENA = mmap.mmap(3, 0)

# Go's names, where numpy and torch have others.
DTYPES = {
    "Float16": "float16",
    "BFloat16": "bfloat16",
    "E4M3": "float8_e4m3fn",
    "E5M2": "float8_e5m2",
}
LAYER_MODULES = {"onnxruntime": "onnx_layers", "torch": "torch_layers"}
SOURCES = dict(zip(sys.argv[1::2], sys.argv[2::2], strict=True))
NUMKONG_DTYPES = {"E4M3": "e4m3", "E5M2": "e5m2"}


class Buffer(NamedTuple):
    name: str
    type: str
    shape: tuple[int, ...]
    offset: int


@cache
def load(library: str) -> ModuleType:
    if library in SOURCES:
        module = ModuleType(library)
        exec(compile(SOURCES[library], library, "exec"), vars(module))  # noqa: S102
        return module
    if library == "faiss" and platform.machine() == "x86_64":
        load("numpy")  # whose own OpenBLAS knows this CPU, where Faiss's may not
        wide = "avx512vl" in Path("/proc/cpuinfo").read_text()
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX" if wide else "Haswell"
    module = importlib.import_module(library)
    if library == "torch":
        module.set_num_threads(1)
        module.set_num_interop_threads(1)
    return module


def as_array(library: str, buffer: Buffer) -> Any:
    """The buffer as the library's own kind of array, with no copy."""
    dtype = DTYPES.get(buffer.type, buffer.type)
    where = {"count": math.prod(buffer.shape), "offset": buffer.offset}
    if library == "torch":
        torch = load("torch")
        flat = torch.frombuffer(ARENA, dtype=getattr(torch, dtype), **where)
        return flat.view(buffer.shape)
    if library == "numkong":
        address = ctypes.addressof(ctypes.c_char.from_buffer(ARENA, buffer.offset))
        dtype = NUMKONG_DTYPES.get(buffer.type, dtype)
        return load("numkong").from_pointer(address, buffer.shape, dtype)
    return load("numpy").frombuffer(ARENA, dtype, **where).reshape(buffer.shape)


def repeated(vector: Any, rows: int) -> Any:
    """A numkong matrix whose rows are all the vector's own memory."""
    return load("numkong").from_pointer(
        vector.data_ptr,
        (rows, *vector.shape),
        vector.dtype,
        strides=(0, *vector.strides),
    )


def split_heads(rows: Any, dim: int) -> Any:
    """Lays out [positions, heads * dim] as torch's [1, heads, positions, dim]."""
    positions, width = rows.shape
    return rows.view(1, positions, -1, min(dim, width)).transpose(1, 2).contiguous()


def field(number: int, value: int | bytes) -> bytes:
    """One protocol buffer field, with a value or a length that fits in a byte."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    return bytes([number << 3 | 2, len(value)]) + value


def onnx_call(operator: str, dst: Any, x: Any) -> Callable[[], object]:
    """Binds a model of one float32 operator to its arrays. Numbers are onnx.proto's."""
    float_tensor = field(2, field(1, field(1, 1)))
    node = field(1, b"x") + field(2, b"y") + field(4, operator.encode())
    graph = field(1, node) + field(2, b"graph")
    graph += field(11, field(1, b"x") + float_tensor)
    graph += field(12, field(1, b"y") + float_tensor)
    ir_version, operator_set = field(1, 10), field(8, field(2, 21))

    runtime = load("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = runtime.InferenceSession(
        ir_version + field(7, graph) + operator_set,
        options,
        providers=["CPUExecutionProvider"],
    )
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, x.dtype, x.shape, x.ctypes.data)
    binding.bind_output("y", "cpu", 0, dst.dtype, dst.shape, dst.ctypes.data)
    return lambda: session.run_with_iobinding(binding)


@cache
def prepare(library: str, buffers: tuple[Buffer, ...], code: str) -> timeit.Timer:
    """Runs all but the last line of code, and returns a timer of that line."""
    scope: dict[str, Any] = {library: load(library)}
    scope |= {f.__name__: f for f in (repeated, split_heads, onnx_call)}
    if library == "torch":
        scope["F"] = load("torch.nn.functional")
    if library in ("ml_dtypes", "faiss"):
        scope["numpy"] = load("numpy")
    scope |= {buffer.name: as_array(library, buffer) for buffer in buffers}
    setup, _, statement = code.rpartition("\n")
    exec(setup, scope)  # noqa: S102 - the code is a string of the Go program's
    return timeit.Timer(statement, timer=time.perf_counter_ns, globals=scope)


def time_warm(call: Callable[[], object], calls: int) -> int:
    call()
    return int(timeit.timeit(call, timer=time.perf_counter_ns, number=calls))


@cache
def call_overhead(library: str) -> float:
    call = load(LAYER_MODULES[library]).idle_call()
    return min(time_warm(call, 20) for _ in range(20)) / 20


class Layer:
    """A library's ways to compute one layer, of which the fastest counts."""

    TRIALS = 3  # samples of every way, before the slow ones are dropped
    SLOW = 1.25  # times the fastest

    def __init__(self, library: str, buffers: tuple[Buffer, ...], code: str) -> None:
        scope = {buffer.name: as_array(library, buffer) for buffer in buffers}
        setup, _, expression = code.rpartition("\n")
        self.dst = scope["dst"]
        self.overhead = call_overhead(library)
        ways = load(LAYER_MODULES[library]).ways(scope, setup, expression)
        self.bests = dict.fromkeys(ways, math.inf)
        self.samples = 0

    def time(self, calls: int) -> int:
        times = {way: time_warm(way[0], calls) for way in self.bests}
        self.bests = {way: min(self.bests[way], t / calls) for way, t in times.items()}
        self.samples += 1
        if self.samples >= self.TRIALS:
            limit = self.SLOW * min(self.bests.values())
            self.bests = {way: t for way, t in self.bests.items() if t <= limit}
        return max(1, int(min(times.values()) - calls * self.overhead))

    def store(self) -> None:
        """Leaves the result in dst, if all the ways agree on it."""
        results = []
        for run, result in self.bests:
            run()
            results.append(result().reshape(self.dst.shape))
        for other in results[1:]:
            load("numpy").testing.assert_allclose(other, results[0], 1e-4, 1e-3)
        self.dst[...] = results[0]


prepare_layer = cache(Layer)


def time_layer(request: dict[str, Any]) -> int:
    buffers = tuple(
        Buffer(**b | {"shape": tuple(b["shape"])}) for b in request["buffers"]
    )
    layer = prepare_layer(request["library"], buffers, request["code"])
    if request["calls"] == 0:  # a test, which wants the result
        layer.store()
        return 0
    return layer.time(request["calls"])


def time_calls(request: dict[str, Any]) -> int:
    if request["op"] == "layer":
        return time_layer(request)
    buffers = tuple(
        Buffer(**b | {"shape": tuple(1 if request["tiny"] else n for n in b["shape"])})
        for b in request["buffers"]
    )
    timer = prepare(request["library"], buffers, request["code"])
    timer.timeit(1)
    return int(timer.timeit(request["calls"]))


def numpy_openblas() -> Path:
    packages = Path(str(load("numpy").__file__)).parent.parent
    for path in packages.glob("numpy.libs/libscipy_openblas64_*.so"):
        return path
    raise ImportError("this numpy ships no OpenBLAS")


def answer(request: dict[str, Any]) -> object:
    if request["op"] == "openblas":
        return numpy_openblas()
    library = load(request["library"])
    if request["op"] == "version":
        return library.__version__
    if request["library"] == "torch":
        with library.inference_mode():
            return time_calls(request)
    return time_calls(request)


def main() -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        try:
            reply = f"ok {answer(json.loads(line))}"
        except ImportError as error:
            reply = f"missing {error}"
        except Exception as error:  # noqa: BLE001 - one peer's failure ends no other
            reply = f"error {error!r}"
        print(reply.replace("\n", " "), file=replies, flush=True)


if __name__ == "__main__":
    main()
