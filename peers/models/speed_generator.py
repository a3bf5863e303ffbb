"""Print infer.Generator's speed and memory beside the last release and llama.cpp.

The programs take turns. docs/generating.md has the method.
"""

import argparse
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from unittest.mock import patch

import gguf_files
from common import EXAMPLES, LARGE_LLAMA, LLAMA, built, run, weights_file
from timing import (
    NO_GUESSING,
    cache_size,
    compare,
    compare_memory,
    header,
    row,
    target_name,
    time_generate,
)
from workload import DECODED, SHORT_PROMPT

RELEASE = "b727733"
MEDIUM = gguf_files.MODELS[1]
MODELS = (LLAMA, "BF16"), (LLAMA, "Q4_0"), (MEDIUM, "Q4_0")
GUESSING_MODELS = (LLAMA, "BF16"), (LARGE_LLAMA, "Q8_0"), (LARGE_LLAMA, "Q4_K_M")
REQUESTS = 16
TIERS = "native", "avx2"


def last_release() -> Path:
    """Return a folder with the last release's generate."""
    place = gguf_files.folder() / f"hilo-{RELEASE}"
    if not (place / "generate").exists():
        place.mkdir(parents=True, exist_ok=True)
        archive = place / "source.tar"
        run("git", "-C", EXAMPLES.parent, "archive", "-o", archive, RELEASE)
        run("tar", "-xf", archive, "-C", place)
        run("go", "build", "-C", place / "examples", "-o", place, "./generate")
    return place


@contextmanager
def held_to(tier: str, threads: int) -> Iterator[None]:
    """Hold hilo and llama.cpp's programs to an instruction set."""
    variables = {"GOMAXPROCS": str(threads)}
    if tier == "avx2":
        libraries = str(gguf_files.avx2_libraries())
        variables |= {"HILO_TIER": "avx2", "LD_LIBRARY_PATH": libraries}
    with patch.dict(os.environ, variables):
        yield


def one_request(folder: Path, threads: int, rounds: int) -> None:
    """The two are so close that the best round would show only who was lucky."""
    for name, stored in MODELS:
        gguf_files.make(name, stored)
        label = f"{name.split('-')[1]} {stored}"
        is_gguf = stored != "BF16"
        weights = gguf_files.path(name, stored) if is_gguf else weights_file(name)
        model = weights if is_gguf else name
        ours, theirs = [], []
        for _ in range(rounds):
            theirs.append(time_generate(last_release(), model, threads))
            ours.append(time_generate(folder, model, threads, NO_GUESSING))
        for work in ours[0][0]:
            new, old = (median(r[work] for r, _ in runs) for runs in (ours, theirs))
            compare(f"{label}: {work}", threads, new, f"{RELEASE}'s generate", old, 1)
        used = max(peak for _, peak in ours) - cache_size(name)
        compare_memory(f"{label}: ", threads, used, weights.stat().st_size)


def batched_bench(file: Path, threads: int, flash: str) -> dict[str, float]:
    """Return llama-batched-bench's rates, under the names of timegenerate's."""
    work = "-npp", SHORT_PROMPT, "-ntg", DECODED, "-npl", REQUESTS, "-c", 2048
    settings = "-t", threads, "-tb", threads, "-fa", flash, "--output-format", "jsonl"
    program = gguf_files.tool("llama-batched-bench")
    times = json.loads(run(program, "-m", file, *work, *settings).stdout)
    tokens = REQUESTS * DECODED
    return {"all": tokens / times["t_tg"], "all with prompts": tokens / times["t"]}


def concurrent(folder: Path, threads: int, rounds: int) -> None:
    gguf_files.make(MEDIUM, "Q4_0")
    file = gguf_files.path(MEDIUM, "Q4_0")
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(json.loads(run(folder / "timegenerate", file, "batch").stdout))
        theirs += [batched_bench(file, threads, flash) for flash in ("on", "off")]
    gain = 4 if "vnni" in target_name(folder) else 2.5
    for suffix in "", " with prompts":
        label = f"360M Q4_0: {REQUESTS} requests{suffix}, tokens/s"
        one, many = (max(r[key + suffix] for r in ours) for key in ("one", "all"))
        compare(label, threads, many, "one request", one, gain)
        peer = max(r["all" + suffix] for r in theirs)
        compare(label, threads, many, "llama-batched-bench", peer, 1.5)


def next_turn(folder: Path, threads: int, _rounds: int) -> None:
    """One round is enough for a ratio that is so far from its target."""
    gguf_files.make(MEDIUM, "Q4_0")
    file = gguf_files.path(MEDIUM, "Q4_0")
    times = json.loads(run(folder / "timegenerate", file, "chat").stdout)
    label = f"360M Q4_0: first token after a chat of {times['tokens']} tokens, ms"
    ours, fresh = (f"{1000 * times[key]:.0f}" for key in ("reused", "fresh"))
    ratio = times["fresh"] / times["reused"]
    goal = f"10x {'met' if ratio >= 10 else 'MISSED'}"
    row(label, threads, ours, "no reuse", fresh, f"{ratio:.0f}x sooner", goal)


def guessing(folder: Path, threads: int, rounds: int) -> None:
    for name, stored in GUESSING_MODELS:
        gguf_files.make(name, stored)
        command = folder / "timeguessing", "-threads", threads, "-rounds", rounds
        for work, target in ("edit", 1.5), ("code", 1.5), ("free", 0.97):
            printed = run(*command, gguf_files.path(name, stored), work).stdout
            plain, ours = map(float, re.findall(r"\d+\.\d+", printed)[:2])
            label = f"{name.split('-')[1]} {stored}: {work}, tokens/s"
            compare(label, threads, ours, "no guessing", plain, target)


ROWS: dict[str, Callable[[Path, int, int], None]] = {
    "one": one_request,
    "concurrent": concurrent,
    "chat": next_turn,
    "guess": guessing,
}


def report(
    thread_counts: Sequence[int],
    rounds: int,
    tiers: Sequence[str] = TIERS,
    rows: Sequence[str] = tuple(ROWS),
) -> None:
    timers = "./internal/cmd/timegenerate", "./internal/cmd/timeguessing"
    with built("./generate", *timers, "../cmd/hilo") as folder:
        for tier in tiers:
            with held_to(tier, 1):
                row(f"**{target_name(folder)}**", *[""] * 6)
            for name in rows:
                for threads in thread_counts:
                    with held_to(tier, threads):
                        ROWS[name](folder, threads, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tiers", choices=TIERS, nargs="+", default=TIERS)
    parser.add_argument("--rows", choices=ROWS, nargs="+", default=list(ROWS))
    args = parser.parse_args()
    header()
    report(args.threads, args.rounds, args.tiers, args.rows)


if __name__ == "__main__":
    main()
