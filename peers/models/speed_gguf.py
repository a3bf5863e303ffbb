"""Print the speed of hilo and llama.cpp, which take turns on the same GGUF files.

peers/README.md has the method.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

import gguf_files
from common import EXAMPLES, HYBRID, LARGE_LLAMA, MIXTURE, built, run
from timing import NO_GUESSING, cache_size, compare, compare_memory, generate, header
from workload import DECODE, DECODED, LONG_PROMPT, SHORT_PROMPT, prompt_ids, prompt_text

PEER = Path(__file__).resolve().parent / "peer_llama_cpp.py"
FLASH = "off", "on"
VNNI_PROMPT_TARGET = 2.0
LOADING_TARGET = 1.5  # GB/s for each core


@dataclass
class Suite:
    model: str
    formats: tuple[str, ...]
    prompt: int = 512
    decode_target: float = 1.3
    prompt_target: float = 1.4  # without VNNI


SUITES = {
    "135M": Suite(
        gguf_files.MODELS[0], gguf_files.QUANTIZATIONS, LONG_PROMPT, 1.2, 1.5
    ),
    "360M": Suite(
        gguf_files.MODELS[1], gguf_files.QUANTIZATIONS, LONG_PROMPT, 1.2, 1.5
    ),
    "1.7B": Suite(LARGE_LLAMA, ("IQ4_XS", "Q3_K_M", "Q2_K", "Q4_K_M")),
    "Granite": Suite(MIXTURE, ("Q4_K_M",)),
    "Qwen3.5": Suite(HYBRID, ("Q4_K_M",)),
}

# Takes a flash attention setting, a prompt and a number of steps; returns both rates.
Peer = Callable[[str, list[int], int], list[float]]


@cache
def has_vnni() -> bool:
    printed = run("go", "run", "-C", EXAMPLES.parent, "./cmd/hilo").stdout
    return "vnni" in printed.split("\n")[0]


@contextmanager
def llama_cpp(file: Path, threads: int) -> Iterator[tuple[str, Peer]]:
    """Yield its instruction set, and a way to time it."""
    command = [sys.executable, str(PEER), "--serve", str(file), str(threads)]
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=quiet) as peer:

        def answer() -> str:
            if not (peer.stdout and (line := peer.stdout.readline())):
                sys.exit(f"llama.cpp did not run; try {' '.join(command)}")
            return line.decode().strip()

        def rates(flash: str, prompt: list[int], steps: int) -> list[float]:
            assert peer.stdin
            peer.stdin.write(json.dumps([flash, prompt, steps]).encode() + b"\n")
            peer.stdin.flush()
            return list(json.loads(answer()))

        yield answer(), rates


def race(
    program: Path,
    label: str,
    suite: Suite,
    file: Path,
    threads: int,
    args: argparse.Namespace,
) -> int:
    """Print the rows for decoding and the prompt, and return hilo's peak memory."""
    prompt_target = VNNI_PROMPT_TARGET if has_vnni() else suite.prompt_target
    peak = 0
    with llama_cpp(file, threads) as (instructions, peer):
        for work, length, steps, target in (
            (DECODE, SHORT_PROMPT, DECODED, suite.decode_target),
            (f"{suite.prompt}-token prompt, tokens/s", suite.prompt, 0, prompt_target),
        ):
            ids, text = (
                prompt_ids(length, suite.model),
                prompt_text(length, suite.model),
            )
            which = int(work == DECODE)
            ours, theirs = 0.0, dict.fromkeys(args.flash, 0.0)
            settings = args.flash  # Later rounds keep only the better.
            for _ in range(args.rounds):
                for flash in settings:
                    theirs[flash] = max(theirs[flash], peer(flash, ids, steps)[which])
                settings = [max(theirs, key=theirs.__getitem__)]
                rates, used = generate(program, file, threads, text, steps, NO_GUESSING)
                ours, peak = max(ours, rates[which]), max(peak, used)
            flash = settings[0]
            against = f"llama.cpp ({instructions}, flash attention {flash})"
            compare(label + work, threads, ours, against, theirs[flash], target)
    return peak


def time_loading(program: Path, label: str, file: Path, threads: int) -> None:
    """The best of three, since the first may have to read the disk."""
    with patch.dict(os.environ, GOMAXPROCS=str(threads)):
        runs = [json.loads(run(program, file, "open").stdout) for _ in range(3)]
    rate = file.stat().st_size / 1e9 / min(r["seconds"] for r in runs)
    wanted = LOADING_TARGET * threads
    compare(label + "loading, GB/s", threads, rate, "the target", wanted, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", choices=SUITES, nargs="+", default=SUITES)
    parser.add_argument("--formats", nargs="+", help="such as Q4_0")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--flash", choices=FLASH, nargs="+", default=FLASH)
    args = parser.parse_args()

    header()
    with built("./generate", "./internal/cmd/timegenerate") as folder:
        for name in args.models:
            suite = SUITES[name]
            for stored in args.formats or suite.formats:
                gguf_files.make(suite.model, stored)
                file, label = gguf_files.path(suite.model, stored), f"{name} {stored}: "
                for threads in args.threads:
                    time_loading(folder / "timegenerate", label, file, threads)
                peak = max(
                    race(folder / "generate", label, suite, file, threads, args)
                    for threads in args.threads
                )
                if suite.model != HYBRID:  # Its cache also holds states.
                    used = peak - cache_size(suite.model, suite.prompt)
                    compare_memory(label, max(args.threads), used, file.stat().st_size)


if __name__ == "__main__":
    main()
