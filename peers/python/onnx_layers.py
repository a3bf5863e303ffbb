"""ONNX Runtime on a small graph, with its conversions of layout left out.

A graph is written as an expression, such as op.Relu(op.Conv(image(x), w, pads=...)).
A plain array in it is a constant, and None is an input that is left out.
"""

import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy
import onnx
import onnxruntime
from onnx import helper, numpy_helper

LEVELS = onnxruntime.GraphOptimizationLevel
OPERATOR_SETS = {"": 23, "com.microsoft": 1}

Arrays = dict[str, Any]
# The call to time, and one that then returns its result in hilo's layout.
Way = tuple[Callable[[], object], Callable[[], Any]]


class Input(NamedTuple):
    array: Any
    is_image: bool


class Node(NamedTuple):
    operator: str
    operands: tuple[Any, ...]
    attributes: dict[str, Any]


class Operators:
    def __getattr__(self, operator: str) -> Callable[..., Node]:
        return lambda *operands, **attributes: Node(operator, operands, attributes)


def variable(array: Any) -> Input:
    """An input that is taken as it is."""
    return Input(array, is_image=False)


def image(array: Any) -> Input:
    """An input with its channels last, which the graph sees with them second."""
    return Input(numpy.moveaxis(array, -1, 1).copy(), is_image=True)


class Graph:
    """The parts of an expression, as ONNX wants them."""

    def __init__(self, expression: Node) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: Arrays = {}
        self.has_image = False
        self.output = self.add(expression)

    def add(self, value: Any) -> str:
        """Adds an operand, and returns its name."""
        if value is None:
            return ""
        if isinstance(value, Node):
            operands = [self.add(operand) for operand in value.operands]
            return self.add_node(value.operator, operands, **value.attributes)
        if isinstance(value, Input):
            return self.add_input(value)
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(numpy.asarray(value), name))
        return name

    def add_node(self, operator: str, operands: list[str], **attributes: Any) -> str:
        name = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, operands, [name], **attributes))
        return name

    def add_input(self, value: Input) -> str:
        name = f"input{len(self.inputs)}"
        self.inputs[name] = value.array
        self.has_image |= value.is_image
        if value.is_image and value.array.ndim == 4 and value.array.dtype == "float32":
            # Resize and Add use the blocked layout only if an earlier layer has.
            # A pool of one pixel stands for that layer, and counts as a conversion.
            return self.add_node("MaxPool", [name], kernel_shape=[1, 1])
        return name


def is_conversion(node: Any) -> bool:
    if node.op_type == "MaxPool":
        kernel = next(a.ints for a in node.attribute if a.name == "kernel_shape")
        return list(kernel) == [1, 1]
    return node.op_type in ("ReorderInput", "ReorderOutput", "Transpose")


def make_model(
    nodes: list[Any],
    constants: Iterable[Any],
    inputs: Arrays,
    outputs: Iterable[str],
    operator_sets: Iterable[Any],
) -> bytes:
    used = {name for node in nodes for name in node.input}
    declared = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )
        for name, array in inputs.items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    kept = [constant for constant in constants if constant.name in used]
    graph = helper.make_graph(nodes, "graph", declared, results, kept)
    model = helper.make_model(graph, opset_imports=list(operator_sets), ir_version=11)
    return bytes(model.SerializeToString())


def open_session(model: bytes, level: Any, save_as: str = "") -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = level
    options.optimized_model_filepath = save_as
    options.log_severity_level = 3  # it warns that a saved graph suits only this CPU
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def optimize(graph: Graph, level: Any) -> Any:
    sets = [helper.make_opsetid(*pair) for pair in OPERATOR_SETS.items()]
    model = make_model(graph.nodes, graph.constants, graph.inputs, [graph.output], sets)
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "optimized.onnx")
        open_session(model, level, path)
        return onnx.load(path)


def aligned(array: Any) -> Any:
    """A copy that starts on a cache line, as the runtime's own tensors do."""
    memory = numpy.empty(array.nbytes + 64, numpy.uint8)
    start = -memory.ctypes.data % 64
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def split(nodes: list[Any], inputs: Iterable[str]) -> tuple[list[Any], ...]:
    """The conversions of the inputs, the work itself, and those of the result."""
    converted = set(inputs)
    before, work = [], []
    for node in nodes:
        if is_conversion(node) and node.input[0] in converted:
            before.append(node)
            converted.update(node.output)
        else:
            work.append(node)
    after: list[Any] = []
    while is_conversion(work[-1]):
        after.insert(0, work.pop())
    return before, work, after


def prepare(graph: Graph, model: Any) -> Way:
    """Binds the work of an optimized model to arrays in the layouts that it chose."""

    def session(nodes: list[Any], inputs: Arrays, outputs: list[str]) -> Any:
        constants, sets = model.graph.initializer, model.opset_import
        part = make_model(nodes, constants, inputs, outputs, sets)
        return open_session(part, LEVELS.ORT_DISABLE_ALL)

    def evaluate(nodes: list[Any], inputs: Arrays) -> Arrays:
        """The inputs, and all that the nodes make of them."""
        if not nodes:
            return inputs
        names = [node.output[0] for node in nodes]
        values = session(nodes, inputs, names).run(names, inputs)
        return inputs | dict(zip(names, values, strict=True))

    before, work, after = split(list(model.graph.node), graph.inputs)
    used = {name for node in work for name in node.input}
    known = evaluate(before, graph.inputs)
    inputs = {name: aligned(array) for name, array in known.items() if name in used}
    last = work[-1].output[0]
    timed = session(work, inputs, [last])
    output = aligned(timed.run([last], inputs)[0])
    binding = timed.io_binding()
    for name, x in inputs.items():
        binding.bind_input(name, "cpu", 0, x.dtype, x.shape, x.ctypes.data)
    binding.bind_output(last, "cpu", 0, output.dtype, output.shape, output.ctypes.data)

    def run(_alive: Arrays = inputs) -> None:  # the binding holds only their addresses
        timed.run_with_iobinding(binding)

    def result() -> Any:
        array = evaluate(after, {last: output})[graph.output]
        return numpy.moveaxis(array, 1, -1) if graph.has_image else array

    return run, result


def ways(scope: dict[str, Any], setup: str, expression: str) -> list[Way]:
    """The graph with every optimization, and with images left unblocked too."""
    scope |= {"op": Operators(), "variable": variable, "image": image, "numpy": numpy}
    exec(setup, scope)  # noqa: S102 - the code is a string of the Go program's
    graph = Graph(eval(expression, scope))
    levels = [LEVELS.ORT_ENABLE_ALL]
    if graph.has_image:
        levels.append(LEVELS.ORT_ENABLE_EXTENDED)
    return [prepare(graph, optimize(graph, level)) for level in levels]


def idle_call() -> Callable[[], object]:
    """A call that does next to no work."""
    one = numpy.zeros(1, numpy.float32)
    return ways({"x": one}, "", "op.Neg(variable(x))")[0][0]
