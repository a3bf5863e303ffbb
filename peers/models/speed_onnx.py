"""Print the speed and memory of package onnx beside ONNX Runtime, on real models.

Each has a process of its own, and they take turns. A time is the best run's, and the
first result's is the best of several processes. Memory is the growth of the process
from before it opens the model to its peak, so Python's own doesn't count. A ratio is
ONNX Runtime's figure over hilo's.
"""

import argparse
import os
import time
from contextlib import nullcontext
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import onnx_server
from common import built
from encoder import Refused
from onnx_models import MODELS, files
from onnx_server import ONNX_RUNTIME, Server
from timing import row

TARGETS = {"resnet-50": 1.1, "minilm": 1.2, "lenet": 1.0}
LEAST_TARGET, MEAN_TARGET, OPENING_TARGET, MEMORY_TARGET = 0.9, 1.15, 1.5, 1.0
SMALL = "lenet"  # is not in the mean
TURN = 0.2  # seconds, or else one run
SETTLING = 0.05  # seconds for a contender's threads to stop spinning


class Figures(NamedTuple):
    run: float  # milliseconds
    first: float  # from opening the file to the first result
    memory: float  # megabytes


def first_result(*command: object, **variables: str) -> float:
    with Server(*command, **variables) as server:
        server.run(0)
        return float(server.run(1)["Seconds"][0])


def race(
    program: Path, model: tuple[Path, Path], threads: int, rounds: int, openings: int
) -> list[Figures]:
    """Return hilo's figures, and then ONNX Runtime's."""
    arguments = *model, threads
    with open(arguments[0], "rb") as file:  # Both then find it in the page cache.
        while file.read(1 << 24):
            pass
    with (
        Server(program, *arguments, GOMAXPROCS=str(threads)) as ours,
        Server(*ONNX_RUNTIME, *arguments) as theirs,
    ):
        servers = ours, theirs
        for server in servers:
            server.run(0)
        idle = [server.memory() for server in servers]
        first = [server.run(1)["Seconds"][0] for server in servers]
        best = first.copy()
        for _ in range(rounds):
            for i, server in enumerate(servers):
                time.sleep(SETTLING)
                runs = max(int(TURN / best[i]), 1)
                best[i] = min(best[i], *server.run(runs)["Seconds"])
        grown = [server.peak_memory() - idle[i] for i, server in enumerate(servers)]
    for _ in range(openings - 1):
        again = first_result(program, *arguments, GOMAXPROCS=str(threads))
        first[0] = min(first[0], again)
        first[1] = min(first[1], first_result(*ONNX_RUNTIME, *arguments))
    return [Figures(1e3 * best[i], 1e3 * first[i], grown[i] / 1e6) for i in range(2)]


def verdict(ratio: float, target: float) -> str:
    return f"{ratio:.2f}x" + ("" if ratio >= target else f" MISSED {target:g}x")


def cells(ours: float, theirs: float, target: float) -> tuple[str, str]:
    return f"{ours:.4g} / {theirs:.4g}", verdict(theirs / ours, target)


def table(program: Path, threads: int, args: argparse.Namespace) -> None:
    ratios = []
    models = {name: files(name) for name in ([] if args.file else args.models)}
    models |= {str(model): (model, inputs) for model, inputs in args.file}
    for name, model in models.items():
        try:
            ours, theirs = race(program, model, threads, args.rounds, args.openings)
        except Refused as error:
            row(name, threads, f"FAILED: {error}")
            continue
        row(
            name,
            threads,
            *cells(ours.run, theirs.run, TARGETS.get(name, LEAST_TARGET)),
            *cells(ours.first, theirs.first, OPENING_TARGET),
            *cells(ours.memory, theirs.memory, MEMORY_TARGET),
        )
        if name != SMALL:
            ratios.append(theirs.run / ours.run)
    if ratios:
        mean = verdict(geometric_mean(ratios), MEAN_TARGET)
        row(f"geometric mean of {len(ratios)}", threads, "", mean, *[""] * 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--models", choices=MODELS, nargs="+", default=MODELS)
    parser.add_argument(
        "--file",
        type=Path,
        nargs=2,
        action="append",
        default=[],
        help="in place of those, a model and a safetensors file of its inputs",
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--openings", type=int, default=5)
    parser.add_argument("--program", type=Path, help="a runonnx that is built already")
    args = parser.parse_args()
    titles = "a run, ms", "to the first result, ms", "memory, MB"
    pairs = [(f"{title}: hilo / ONNX Runtime", "ratio") for title in titles]
    row("model", "threads", *(cell for pair in pairs for cell in pair))
    row(*["---"] * 8)
    os.environ["CGO_ENABLED"] = "0"
    with nullcontext() if args.program else built(onnx_server.PACKAGE) as folder:
        program = folder / "runonnx" if folder else args.program
        for threads in args.threads:
            table(program, threads, args)


if __name__ == "__main__":
    main()
