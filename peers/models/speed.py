"""Print the speed and memory of examples/generate and examples/search beside peers."""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import workload
from common import BERT, LLAMA, built, run, weights_file
from huggingface_hub import hf_hub_download
from workload import DECODE, EMBED, PROMPT, REPEATS, SENTENCES, Result

HERE = Path(__file__).resolve().parent
PEERS = "torch", "llama_cpp", "onnxruntime"
TARGETS = {("torch", DECODE): 2.0}  # every other is 1
MIN_BANDWIDTH_SHARE = 0.85
MAX_MEMORY_RATIO = 1.3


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


def time_hilo(folder: Path, threads: int) -> tuple[dict[str, float], int]:
    """Return the best rate for each kind of work, and generate's peak memory."""

    def generate(prompt: int, steps: int) -> list[tuple[list[float], int]]:
        text = workload.tokenizer(LLAMA).decode(workload.prompt_ids(prompt))
        command = folder / "generate", text, "-raw", "-ignore-end", "-n", steps + 1
        return [run_hilo(threads, *command) for _ in range(REPEATS)]

    lines = folder / "lines.txt"
    lines.write_text("\n".join(SENTENCES[1:]))
    search = folder / "search", lines, SENTENCES[0], "-model", BERT
    short = generate(workload.SHORT_PROMPT, workload.DECODED)
    long = generate(workload.LONG_PROMPT, workload.DECODED)
    return {
        DECODE: max(rates[1] for rates, _ in short),
        PROMPT: max(rates[0] for rates, _ in long),
        EMBED: max(run_hilo(threads, *search)[0][0] for _ in range(REPEATS)),
    }, max(peak for _, peak in long)


def cache_size() -> int:
    """Return the bytes of the Float16 keys and values after the long prompt."""
    config = json.loads(Path(hf_hub_download(LLAMA, "config.json")).read_text())
    head_dim = config["hidden_size"] // config["num_attention_heads"]
    heads = config["num_hidden_layers"] * config["num_key_value_heads"]
    return int(2 * 2 * heads * head_dim * (workload.LONG_PROMPT + workload.DECODED))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def compare(
    work: str, threads: int, ours: float, peer: str, theirs: float, target: float
) -> None:
    ratio = ours / theirs
    goal = f"{target:g}x {'met' if ratio >= target else 'MISSED'}"
    row(work, threads, f"{ours:.1f}", peer, f"{theirs:.1f}", f"{ratio:.2f}x", goal)


def report_hilo(folder: Path, threads: int) -> dict[str, float]:
    weights = weights_file(LLAMA).stat().st_size  # stored in 16 bits
    rates, peak = time_hilo(folder, threads)
    for work, rate in rates.items():
        row(work, threads, f"{rate:.1f}", "", "", "", "")
    limit = float(run(folder / "bandwidth", threads, weights).stdout) / 1e9
    read = rates[DECODE] * weights / 1e9  # a token reads every weight once
    compare("weights read, GB/s", threads, read, "memory", limit, MIN_BANDWIDTH_SHARE)
    used = peak - cache_size()
    row(
        "peak memory less the cache, MB",
        threads,
        f"{used / 1e6:.1f}",
        "the weights",
        f"{weights / 1e6:.1f}",
        f"{used / weights:.2f}x",
        f"under {MAX_MEMORY_RATIO}x "
        + ("met" if used < MAX_MEMORY_RATIO * weights else "MISSED"),
    )
    return rates


def report_peer(peer: str, hilo: dict[int, dict[str, float]]) -> bool:
    """Print a peer's rows and return True, or say why it can't be had."""
    command = [sys.executable, str(HERE / f"peer_{peer}.py"), *map(str, hilo)]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode != 0:
        print(f"{peer} did not run:\n{process.stderr[-1000:]}", file=sys.stderr)
        return False
    for line in process.stdout.splitlines():
        r = Result(**json.loads(line))
        ours, target = hilo[r.threads][r.work], TARGETS.get((peer, r.work), 1.0)
        compare(r.work, r.threads, ours, f"{peer} ({r.settings})", r.rate, target)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--peers", choices=PEERS, nargs="+", default=PEERS)
    parser.add_argument("--only-hilo", action="store_true", help="time no peer")
    args = parser.parse_args()

    row("work", "threads", "hilo", "against", "theirs", "ratio", "target")
    row(*["---"] * 7)
    with built("./generate", "./search") as folder:
        run("cc", "-O2", "-pthread", "-o", folder / "bandwidth", HERE / "bandwidth.c")
        hilo = {threads: report_hilo(folder, threads) for threads in args.threads}
    ran = [report_peer(peer, hilo) for peer in args.peers if not args.only_hilo]
    sys.exit(0 if all(ran) else 1)


if __name__ == "__main__":
    main()
