"""Print the speed of hilo, llama.cpp and ik_llama.cpp, which take turns on one file.

peers/README.md has the method.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import gguf_files
from common import HYBRID, LARGE_LLAMA, MIXTURE, built, run
from timing import (
    NO_GUESSING,
    cache_size,
    compare,
    compare_memory,
    generate,
    header,
    read_bandwidth,
    row,
    target_name,
)
from workload import (
    DECODE,
    DECODED,
    LONG_PROMPT,
    LONGEST_PROMPT,
    SHORT_PROMPT,
    prompt_ids,
    prompt_text,
)

SCRIPTS = {"llama.cpp": "peer_llama_cpp.py", "ik_llama.cpp": "peer_ik_llama.py"}
LOADING_TARGET = 1.5  # GB/s for each core
PROMPT_RATE, DECODING_RATE = 0, 1  # places among a run's rates


@dataclass
class Suite:
    model: str
    formats: tuple[str, ...]
    prompt: int = 512
    decode_target: float = 1.3
    prompt_target: float = 1.4
    vnni_target: float = 2.0  # for the prompt
    peers: tuple[str, ...] = ("llama.cpp",)
    long_context: bool = False  # It decodes after its prompt, and not a short one.


COMMON = gguf_files.QUANTIZATIONS
SUITES = {
    "135M": Suite(gguf_files.MODELS[0], COMMON, LONG_PROMPT, 1.2, 1.5),
    "360M": Suite(gguf_files.MODELS[1], COMMON, LONG_PROMPT, 1.2, 1.5),
    "1.7B": Suite(LARGE_LLAMA, COMMON, LONG_PROMPT, 1.1, 1.3, 1.3, tuple(SCRIPTS)),
    "1.7B-long": Suite(
        LARGE_LLAMA, ("Q4_K_M",), LONGEST_PROMPT, 1.1, 1.3, 1.3, tuple(SCRIPTS), True
    ),
    "1.7B-small": Suite(LARGE_LLAMA, ("IQ4_XS", "Q3_K_M", "Q2_K")),
    "Granite": Suite(MIXTURE, ("Q4_K_M",)),
    "Qwen3.5": Suite(HYBRID, ("Q4_K_M",)),
}


class Peer:
    """A running script that has loaded a file, and times it on request."""

    def __init__(self, name: str, process: "subprocess.Popen[bytes]") -> None:
        self.name, self.process = name, process
        self.instructions, self.settings = json.loads(self.answer())

    def answer(self) -> bytes:
        if not (self.process.stdout and (line := self.process.stdout.readline())):
            sys.exit(f"{self.name} did not run; try {self.process.args!r}")
        return line

    def rates(self, setting: str, prompt: list[int], steps: int) -> list[float]:
        assert self.process.stdin
        self.process.stdin.write(json.dumps([setting, prompt, steps]).encode() + b"\n")
        self.process.stdin.flush()
        return list(json.loads(self.answer()))


@contextmanager
def started(name: str, file: Path, threads: int, target: str) -> Iterator[Peer]:
    script = Path(__file__).with_name(SCRIPTS[name])
    command = [sys.executable, str(script), "--serve", str(file), str(threads)]
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=quiet) as process:
        peer = Peer(name, process)
        if not target.startswith(peer.instructions.lower()):
            mismatch = (
                f"{name} is built for {peer.instructions}, and hilo uses {target}"
            )
            sys.exit(f"{mismatch}: see peers/README.md")
        yield peer


@dataclass
class Race:
    """One file on some threads."""

    folder: Path  # has the programs
    label: str
    suite: Suite
    file: Path
    threads: int
    rounds: int
    peak_memory: int = 0  # hilo's

    def report(self, target: str) -> None:
        suite, size = self.suite, self.file.stat().st_size
        with ExitStack() as stack:
            peers = [
                stack.enter_context(started(name, self.file, self.threads, target))
                for name in suite.peers
            ]
            wanted = suite.vnni_target if "vnni" in target else suite.prompt_target
            prompt = {PROMPT_RATE: wanted}
            decoding = {DECODING_RATE: suite.decode_target}
            if suite.long_context:
                self.take_turns(peers, suite.prompt, prompt | decoding)
                return
            rate = self.take_turns(peers, SHORT_PROMPT, decoding)[DECODING_RATE]
            if suite.model not in (MIXTURE, HYBRID):  # A token reads all of the file.
                limit = read_bandwidth(self.folder, self.threads, size)
                work, read = self.label + "weights read, GB/s", rate * size / 1e9
                compare(work, self.threads, read, "memory", limit, None)
            self.take_turns(peers, suite.prompt, prompt)

    def take_turns(
        self, peers: list[Peer], length: int, targets: dict[int, float]
    ) -> dict[int, float]:
        """Print a row for each peer and each rate with a target. Return hilo's."""
        ids = prompt_ids(length, self.suite.model)
        text = prompt_text(length, self.suite.model)
        steps = DECODED if DECODING_RATE in targets else 0
        ours = dict.fromkeys(targets, 0.0)
        theirs = {peer: dict.fromkeys(targets, (0.0, "")) for peer in peers}
        for turn in range(self.rounds):
            for peer, best in theirs.items():
                winners = {setting for _, setting in best.values()}
                for setting in winners if turn else peer.settings:
                    rates = peer.rates(setting, ids, steps)
                    for which in targets:
                        best[which] = max(best[which], (rates[which], setting))
            program = self.folder / "generate"
            rates, used = generate(
                program, self.file, self.threads, text, steps, NO_GUESSING
            )
            ours = {which: max(ours[which], rates[which]) for which in targets}
            self.peak_memory = max(self.peak_memory, used)
        works = f"{length}-token prompt, tokens/s", DECODE
        for which, target in targets.items():
            for peer, best in theirs.items():
                rate, setting = best[which]
                work, against = self.label + works[which], f"{peer.name} ({setting})"
                compare(work, self.threads, ours[which], against, rate, target)
        return ours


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
    args = parser.parse_args()

    header()
    with built("./generate", "./internal/cmd/timegenerate", "../cmd/hilo") as folder:
        target = target_name(folder)
        row(f"**{target}**", *[""] * 6)
        for name in args.models:
            suite = SUITES[name]
            for stored in args.formats or suite.formats:
                gguf_files.make(suite.model, stored)
                file, label = gguf_files.path(suite.model, stored), f"{name} {stored}: "
                peak = 0
                for threads in args.threads:
                    time_loading(folder / "timegenerate", label, file, threads)
                    race = Race(folder, label, suite, file, threads, args.rounds)
                    race.report(target)
                    peak = max(peak, race.peak_memory)
                if suite.model != HYBRID:  # Its cache also holds states.
                    used = peak - cache_size(suite.model, suite.prompt)
                    compare_memory(label, max(args.threads), used, file.stat().st_size)


if __name__ == "__main__":
    main()
