"""Print the speed and memory of infer.Embedder beside ONNX Runtime."""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import encoder
import numpy as np
import peer_onnxruntime
from common import BERT, MPNET, built, weights_file
from safetensors import safe_open
from timing import compare, compare_memory, header
from workload import QUERY, SENTENCES

MODELS = {"MiniLM": BERT, "MPNet": MPNET}
WEIGHTS = {"float32": "", "q8_0": "q8_0"}
TIERS = {"native": {}, "avx2": {"HILO_TIER": "avx2"}}
CALLERS = 16
QUERIES = [QUERY] * 20  # a sample
SETTLING = 0.05  # seconds for a contender's threads to stop spinning

Timer = Callable[[], float]


class Case(NamedTuple):
    tier: str
    model: str
    weights: str
    threads: int


def best_seconds(timers: dict[str, Timer], rounds: int) -> dict[str, float]:
    """Let the contenders take turns, and return each one's best time."""
    best = dict.fromkeys(timers, float("inf"))
    for _, (name, timer) in product(range(rounds), timers.items()):
        time.sleep(SETTLING)
        best[name] = min(best[name], timer())
    return best


def best_peer(
    peers: list[peer_onnxruntime.Embedder], texts: list[str], rounds: int
) -> peer_onnxruntime.Embedder:
    for peer in peers:
        peer.seconds(texts[:1])  # touches every weight
    seconds = best_seconds(
        {p.settings: partial(p.seconds, texts) for p in peers}, rounds
    )
    return min(peers, key=lambda peer: seconds[peer.settings])


def best_for_batches(
    peers: list[peer_onnxruntime.Embedder], threads: int
) -> peer_onnxruntime.Embedder:
    """Choose the session on a few sentences, and then its batches' size.

    The second trial takes sentences of like length, as a batch of the whole work has.
    """
    eights = [peer for peer in peers if peer.batch_size == 8]
    alike = sorted(SENTENCES, key=len)[96:][: 32 * threads]
    session = best_peer(eights, alike[: 8 * threads], 2).session
    sizes = [p for p in peers if p.session is session and p.batch_size > 1]
    return best_peer(sizes, alike, 1)


def weights_size(model: str, weights: str) -> int:
    """Return the bytes of the tensors that an embedder uses, in that format."""
    with safe_open(weights_file(model), "np") as file:
        names = [name for name in file.keys() if not name.startswith("pooler")]  # noqa: SIM118
        shapes = [file.get_slice(name).get_shape() for name in names]
    sizes = [(34 / 32 if weights and len(s) == 2 else 4) * np.prod(s) for s in shapes]
    return int(sum(sizes))


def race(program: Path, case: Case, rounds: int) -> None:
    tier, name, weights, threads = case
    model, quantized = MODELS[name], bool(WEIGHTS[weights])
    peers = peer_onnxruntime.embedders(model, quantized, threads)
    # A short trial can't tell which use of the threads is better, so both run the race.
    finalists = [
        best_for_batches([peer for peer in peers if peer.callers == callers], threads)
        for callers in {1, threads}
    ]
    single = best_peer([peer for peer in peers if peer.batch_size == 1], QUERIES[:5], 2)

    command = program, "-weights", WEIGHTS[weights], model
    with encoder.Encoder(*command, GOMAXPROCS=str(threads), **TIERS[tier]) as hilo:
        answer = hilo.ask("queries", [QUERY])
        if np.dot(answer["Vectors"][0], single.embed_query(QUERY)) < 0.9:
            sys.exit(f"{name}: hilo and ONNX Runtime compute different things")

        def ours(work: str, texts: list[str], callers: int = 1) -> Timer:
            ask = partial(hilo.ask, work, texts, Callers=callers, Quiet=True)
            return lambda: float(ask()["Seconds"])

        many = best_seconds(
            {
                "hilo": ours("documents", SENTENCES),
                **{p.settings: partial(p.seconds, SENTENCES) for p in finalists},
                "callers": ours("queries", SENTENCES, CALLERS),
            },
            rounds,
        )
        one = best_seconds(
            {
                "hilo": ours("queries", QUERIES),
                "peer": partial(single.seconds, QUERIES),
            },
            2 * rounds + 1,
        )
        peak = hilo.peak_memory()

    rate = {who: len(SENTENCES) / seconds for who, seconds in many.items()}
    batched = max((peer.settings for peer in finalists), key=lambda name: rate[name])
    lone = {who: len(QUERIES) / seconds for who, seconds in one.items()}
    batch_target, query_target = targets(answer["Tier"], quantized)
    at = f"{name} {weights}, {answer['Tier']}: "
    work, against = f"{at}256 sentences, a second", f"onnxruntime ({batched})"
    compare(work, threads, rate["hilo"], against, rate[batched], batch_target)
    work, against = f"{at}one query, a second", f"onnxruntime ({single.settings})"
    compare(work, threads, lone["hilo"], against, lone["peer"], query_target)
    work = f"{at}{CALLERS} goroutines, sentences a second"
    compare(work, threads, rate["callers"], "one call", rate["hilo"], 0.8)
    compare_memory(at, threads, peak, weights_size(model, WEIGHTS[weights]))


def targets(tier: str, quantized: bool) -> tuple[float | None, float | None]:
    """Return those for many sentences and for one query, where the race is even.

    ONNX Runtime can't be held to a lower tier than the CPU's.
    """
    cpu = Path("/proc/cpuinfo").read_text()
    if "avx512vl" in cpu and tier != "avx512":
        return None, None
    if not quantized:
        return 1.3, 1.5
    return 1.1 if "avx512_vnni" in cpu else None, None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--models", choices=MODELS, nargs="+", default=MODELS)
    parser.add_argument("--weights", choices=WEIGHTS, nargs="+", default=WEIGHTS)
    parser.add_argument("--tiers", choices=TIERS, nargs="+", default=TIERS)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    header()
    with built(encoder.PACKAGE) as folder:
        for case in product(args.tiers, args.models, args.weights, args.threads):
            race(folder / "encode", Case(*case), args.rounds)


if __name__ == "__main__":
    main()
