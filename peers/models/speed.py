"""Print the speed and memory of package infer and its programs beside peers."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from common import LLAMA, built, weights_file
from timing import (
    NO_GUESSING,
    cache_size,
    compare,
    compare_memory,
    header,
    read_bandwidth,
    row,
    time_generate,
)
from workload import DECODE, REPEATS, Result

HERE = Path(__file__).resolve().parent
PEERS = "torch", "llama_cpp"
PARTS = "16-bit", "gguf", "generator", "encoders"
TARGETS = {("torch", DECODE): 2.0}  # every other is 1
MIN_BANDWIDTH_SHARE = 0.85


def time_hilo(folder: Path, threads: int) -> tuple[dict[str, float], int]:
    """Return the best rate for each kind of work, and generate's peak memory."""
    runs = [time_generate(folder, LLAMA, threads, NO_GUESSING) for _ in range(REPEATS)]
    best = {work: max(rates[work] for rates, _ in runs) for work in runs[0][0]}
    return best, max(peak for _, peak in runs)


def report_hilo(folder: Path, threads: int) -> dict[str, float]:
    weights = weights_file(LLAMA).stat().st_size  # stored in 16 bits
    rates, peak = time_hilo(folder, threads)
    for work, rate in rates.items():
        row(work, threads, f"{rate:.1f}", "", "", "", "")
    limit = read_bandwidth(folder, threads, weights)
    read = rates[DECODE] * weights / 1e9  # a token reads every weight once
    compare("weights read, GB/s", threads, read, "memory", limit, MIN_BANDWIDTH_SHARE)
    compare_memory("", threads, peak - cache_size(LLAMA), weights)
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


def report_script(part: str, thread_counts: list[int], rounds: int) -> bool:
    """Let a script print its table. A peer that it imports would swell our children."""
    print(flush=True)
    flags = "--rounds", rounds, "--threads", *thread_counts
    command = [sys.executable, str(HERE / f"speed_{part}.py"), *map(str, flags)]
    return subprocess.run(command, check=False).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--peers", choices=PEERS, nargs="*", default=PEERS, help="for 16-bit weights"
    )
    args = parser.parse_args()

    ran = []
    with built("./generate") as folder:
        if "16-bit" in args.parts:
            header()
            hilo = {threads: report_hilo(folder, threads) for threads in args.threads}
            ran = [report_peer(peer, hilo) for peer in args.peers]
    for part in "gguf", "generator", "encoders":
        if part in args.parts:
            ran.append(report_script(part, args.threads, args.rounds))
    sys.exit(0 if all(ran) else 1)


if __name__ == "__main__":
    main()
