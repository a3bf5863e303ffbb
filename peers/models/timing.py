"""Time the example programs, and print the rows of speed.py's table."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import workload
from common import LLAMA, run
from huggingface_hub import hf_hub_download
from workload import DECODE, PROMPT, prompt_text

MAX_MEMORY_RATIO = 1.2
NO_GUESSING = "-no-guessing"  # as the peers run


def target_name(folder: Path) -> str:
    """Return the tier and extensions in use, such as avx512+vnni."""
    first_line = run(folder / "hilo").stdout.splitlines()[0]
    return "+".join(re.findall(r"avx2|avx512|neon|scalar|vnni|dotprod", first_line))


def read_bandwidth(folder: Path, threads: int, size: int) -> float:
    """Return the GB/s at which a C loop reads so many bytes."""
    program = folder / "bandwidth"
    if not program.exists():
        source = Path(__file__).with_name("bandwidth.c")
        run("cc", "-O2", "-pthread", "-o", program, source)
    return float(run(program, threads, size).stdout) / 1e9


def run_hilo(threads: int, *command: object) -> tuple[list[float], int]:
    """Return the rates that a program prints, and its peak memory in bytes."""
    with subprocess.Popen(
        [str(word) for word in (*command, "-threads", threads)],
        env=os.environ | {"GOMAXPROCS": str(threads)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        printed = process.stderr.read() if process.stderr else ""
        # A child's peak starts from its parent's, so this script imports no peer.
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(printed)
    rates = [float(rate) for rate in re.findall(r"([\d.]+) \w+/s", printed)]
    return rates, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def generate(
    program: Path, weights: object, threads: int, text: str, steps: int, *flags: str
) -> tuple[list[float], int]:
    """Return the rates of the prompt and of decoding, and the peak memory."""
    work = "-model", weights, "-raw", "-ignore-end", "-n", steps + 1
    return run_hilo(threads, program, text, *work, *flags)


def time_generate(
    folder: Path, weights: object, threads: int, *flags: str
) -> tuple[dict[str, float], int]:
    """Return one run's rate for each kind of work on a SmolLM2, and the peak memory."""
    program, steps = folder / "generate", workload.DECODED
    (short, _), (long, peak) = (
        generate(program, weights, threads, prompt_text(n, LLAMA), steps, *flags)
        for n in (workload.SHORT_PROMPT, workload.LONG_PROMPT)
    )
    return {DECODE: short[1], PROMPT: long[0]}, peak


def cache_size(model: str, prompt: int = workload.LONG_PROMPT) -> int:
    """Return the bytes of the Float16 keys and values after a prompt and its reply."""
    config = json.loads(Path(hf_hub_download(model, "config.json")).read_text())
    head_dim = config["hidden_size"] // config["num_attention_heads"]
    heads = config["num_hidden_layers"] * config["num_key_value_heads"]
    return int(2 * 2 * heads * head_dim * (prompt + workload.DECODED))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header() -> None:
    row("work", "threads", "hilo", "against", "theirs", "ratio", "target")
    row(*["---"] * 7)


def compare(
    work: str, threads: int, ours: float, peer: str, theirs: float, target: float | None
) -> None:
    ratio = ours / theirs
    goal = f"{target:g}x {'met' if ratio >= target else 'MISSED'}" if target else ""
    row(work, threads, f"{ours:.1f}", peer, f"{theirs:.1f}", f"{ratio:.2f}x", goal)


def compare_memory(prefix: str, threads: int, used: int, weights: int) -> None:
    verdict = "met" if used < MAX_MEMORY_RATIO * weights else "MISSED"
    row(
        f"{prefix}peak memory less the cache, MB",
        threads,
        f"{used / 1e6:.1f}",
        "the weights",
        f"{weights / 1e6:.1f}",
        f"{used / weights:.2f}x",
        f"under {MAX_MEMORY_RATIO}x {verdict}",
    )
