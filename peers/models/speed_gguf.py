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
from workload import DECODE, DECODED, LONG_PROMPT, SHORT_PROMPT, prompt_ids, prompt_text

SCRIPTS = {"llama.cpp": "peer_llama_cpp.py", "ik_llama.cpp": "peer_ik_llama.py"}
LOADING_TARGET = 1.5  # GB/s for each core


@dataclass
class Suite:
    model: str
    formats: tuple[str, ...]
    prompt: int = 512
    decode_target: float = 1.3
    prompt_target: float = 1.4
    vnni_target: float = 2.0  # for the prompt
    peers: tuple[str, ...] = ("llama.cpp",)


COMMON = gguf_files.QUANTIZATIONS
SUITES = {
    "135M": Suite(gguf_files.MODELS[0], COMMON, LONG_PROMPT, 1.2, 1.5),
    "360M": Suite(gguf_files.MODELS[1], COMMON, LONG_PROMPT, 1.2, 1.5),
    "1.7B": Suite(LARGE_LLAMA, COMMON, LONG_PROMPT, 1.1, 1.3, 1.3, tuple(SCRIPTS)),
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
            rate = self.take_turns(peers, SHORT_PROMPT, DECODED, suite.decode_target)
            if suite.model not in (MIXTURE, HYBRID):  # A token reads all of the file.
                limit = read_bandwidth(self.folder, self.threads, size)
                work, read = self.label + "weights read, GB/s", rate * size / 1e9
                compare(work, self.threads, read, "memory", limit, None)
            wanted = suite.vnni_target if "vnni" in target else suite.prompt_target
            self.take_turns(peers, suite.prompt, 0, wanted)

    def take_turns(
        self, peers: list[Peer], length: int, steps: int, target: float
    ) -> float:
        """Print a row for each peer, and return hilo's rate."""
        ids = prompt_ids(length, self.suite.model)
        text = prompt_text(length, self.suite.model)
        which = int(steps > 0)  # The first rate is the prompt's.
        ours, theirs = 0.0, {peer: (0.0, "") for peer in peers}
        for _ in range(self.rounds):
            for peer, (_, best) in theirs.items():
                for setting in [best] if best else peer.settings:
                    rate = peer.rates(setting, ids, steps)[which]
                    theirs[peer] = max(theirs[peer], (rate, setting))
            program = self.folder / "generate"
            rates, used = generate(
                program, self.file, self.threads, text, steps, NO_GUESSING
            )
            ours = max(ours, rates[which])
            self.peak_memory = max(self.peak_memory, used)
        work = DECODE if steps else f"{length}-token prompt, tokens/s"
        for peer, (rate, setting) in theirs.items():
            against = f"{peer.name} ({setting})"
            compare(self.label + work, self.threads, ours, against, rate, target)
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
