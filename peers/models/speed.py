"""Print the speed and memory of examples/generate and examples/search beside peers."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import speed_gguf
from common import BERT, LLAMA, built, run, weights_file
from timing import cache_size, compare, compare_memory, row, run_hilo, time_generate
from workload import DECODE, EMBED, REPEATS, SENTENCES, Result

HERE = Path(__file__).resolve().parent
PEERS = "torch", "llama_cpp", "onnxruntime"
TARGETS = {("torch", DECODE): 2.0}  # every other is 1
MIN_BANDWIDTH_SHARE = 0.85


def time_hilo(folder: Path, threads: int) -> tuple[dict[str, float], int]:
    """Return the best rate for each kind of work, and generate's peak memory."""
    lines = folder / "lines.txt"
    lines.write_text("\n".join(SENTENCES[1:]))
    search = folder / "search", lines, SENTENCES[0], "-model", BERT
    runs = [time_generate(folder, LLAMA, threads) for _ in range(REPEATS)]
    best = {work: max(rates[work] for rates, _ in runs) for work in runs[0][0]}
    best[EMBED] = max(run_hilo(threads, *search)[0][0] for _ in range(REPEATS))
    return best, max(peak for _, peak in runs)


def report_hilo(folder: Path, threads: int) -> dict[str, float]:
    weights = weights_file(LLAMA).stat().st_size  # stored in 16 bits
    rates, peak = time_hilo(folder, threads)
    for work, rate in rates.items():
        row(work, threads, f"{rate:.1f}", "", "", "", "")
    limit = float(run(folder / "bandwidth", threads, weights).stdout) / 1e9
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--peers", choices=PEERS, nargs="+", default=PEERS)
    parser.add_argument("--only-hilo", action="store_true", help="time no peer")
    parser.add_argument(
        "--weights", choices=("16-bit", "gguf"), nargs="+", default=("16-bit", "gguf")
    )
    parser.add_argument("--rounds", type=int, default=3, help="for each GGUF file")
    args = parser.parse_args()

    row("work", "threads", "hilo", "against", "theirs", "ratio", "target")
    row(*["---"] * 7)
    peers, ran = [] if args.only_hilo else args.peers, []
    with built("./generate", "./search") as folder:
        if "16-bit" in args.weights:
            source = HERE / "bandwidth.c"
            run("cc", "-O2", "-pthread", "-o", folder / "bandwidth", source)
            hilo = {threads: report_hilo(folder, threads) for threads in args.threads}
            ran = [report_peer(peer, hilo) for peer in peers]
        if "gguf" in args.weights and "llama_cpp" in peers:
            speed_gguf.report(folder, args.threads, args.rounds)
    sys.exit(0 if all(ran) else 1)


if __name__ == "__main__":
    main()
