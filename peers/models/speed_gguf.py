"""The rows of speed.py that run hilo and llama.cpp, in turns, on one GGUF file."""

import json
import subprocess
import sys
from pathlib import Path

import gguf_files
from common import EXAMPLES, run
from timing import cache_size, compare, compare_memory, time_generate
from workload import DECODE, PROMPT, Result

PEER = Path(__file__).resolve().parent / "peer_llama_cpp.py"


def targets() -> dict[str, float]:
    first_line = run("go", "run", "-C", EXAMPLES.parent, "./cmd/hilo").stdout
    return {DECODE: 1.2, PROMPT: 2.0 if "vnni" in first_line.split("\n")[0] else 1.5}


def race(
    folder: Path, file: Path, threads: int, rounds: int
) -> tuple[list[Result], list[Result], int]:
    """Return hilo's results, llama.cpp's, and hilo's peak memory."""
    ours, theirs, peak = [], [], 0
    command = [sys.executable, str(PEER), "--serve", str(file), str(threads)]
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=quiet) as peer:
        assert peer.stdin and peer.stdout
        for _ in range(rounds):
            peer.stdin.write(b"\n")
            peer.stdin.flush()
            if not (line := peer.stdout.readline()):
                sys.exit(f"llama.cpp did not run; try {' '.join(command)}")
            theirs += [Result(**fields) for fields in json.loads(line)]
            # llama.cpp has just had a turn for each flash attention setting.
            for _ in range(2):
                rates, used = time_generate(folder, file, threads)
                ours += [Result(work, threads, rate) for work, rate in rates.items()]
                peak = max(peak, used)
    return ours, theirs, peak


def best(results: list[Result], work: str) -> Result:
    return max((r for r in results if r.work == work), key=lambda r: r.rate)


def report(folder: Path, thread_counts: list[int], rounds: int) -> None:
    gguf_files.make()
    wanted = targets()
    for model in gguf_files.MODELS:
        for quantization in gguf_files.QUANTIZATIONS:
            file = gguf_files.path(model, quantization)
            name, peak = f"{model.split('-')[1]} {quantization}: ", 0
            for threads in thread_counts:
                ours, theirs, used = race(folder, file, threads, rounds)
                peak = max(peak, used)
                for work, target in wanted.items():
                    rate, peer = best(ours, work).rate, best(theirs, work)
                    against = f"llama.cpp ({peer.settings})"
                    compare(name + work, threads, rate, against, peer.rate, target)
            used = peak - cache_size(model)
            compare_memory(name, max(thread_counts), used, file.stat().st_size)
