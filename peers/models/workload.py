"""The work that speed.py times, and how a peer's best settings are found.

Each peer_*.py is a process of its own, so that no library's threads disturb another's.
It takes thread counts as arguments, and prints one Result a line, as JSON.
"""

import json
import re
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass

import texts
from common import HYBRID, LLAMA
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

LONG_PROMPT = 256
SHORT_PROMPT = 32
LONGEST_PROMPT = 2048
PEER_CONTEXT = LONGEST_PROMPT + 256
PEER_BATCH = 512  # the tokens that llama.cpp takes through its layers together
DECODED = 32
REPEATS = 2  # the best counts
SENTENCES = texts.sentences(256)
QUERY = "When is the rent due?"

DECODE = "decoding, tokens/s"
PROMPT = f"{LONG_PROMPT}-token prompt, tokens/s"


@dataclass
class Result:
    work: str
    threads: int
    rate: float
    settings: str = ""

    def report(self) -> None:
        print(json.dumps(asdict(self)), flush=True)


def thread_counts() -> list[int]:
    return [int(argument) for argument in sys.argv[1:]]


def tokenizer(model: str) -> Tokenizer:
    return Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))


def prompt_ids(length: int, model: str = LLAMA) -> list[int]:
    text = " ".join(SENTENCES)
    if model == HYBRID:  # It has a token for each byte, and any of them costs the same.
        return list(text.encode()[:length])
    ids: list[int] = tokenizer(model).encode(text).ids
    assert len(ids) >= length
    return ids[:length]


def prompt_text(length: int, model: str) -> str:
    ids = prompt_ids(length, model)
    return bytes(ids).decode() if model == HYBRID else tokenizer(model).decode(ids)


# Takes the next tokens and whether they start a new text; returns the likeliest next.
Feed = Callable[[list[int], bool], int]


def rates(feed: Feed, prompt: list[int], steps: int) -> tuple[float, float]:
    """Return the tokens a second of a prompt, and of greedy decoding after it."""
    start = time.perf_counter()
    token = feed(prompt, True)
    middle = time.perf_counter()
    for _ in range(steps):
        token = feed([token], False)
    end = time.perf_counter()
    return len(prompt) / (middle - start), steps / max(end - middle, 1e-9)


def serve(instructions: str, feeds: dict[str, Feed]) -> None:
    """Name the settings, then time each line of [setting, prompt, steps]."""
    for feed in feeds.values():
        rates(feed, list(range(16)), 1)  # touches every weight, or nearly every expert
    print(json.dumps([instructions, list(feeds)]), flush=True)
    for line in sys.stdin:
        setting, prompt, steps = json.loads(line)
        print(json.dumps(rates(feeds[setting], prompt, steps)), flush=True)


def vector_instructions(system_info: bytes) -> str:
    """Return the widest set in a build of llama.cpp, or exit if it has none."""
    found: list[str] = re.findall(r"\b(AVX2|AVX512|NEON) = 1", system_info.decode())
    if not found:
        sys.exit(f"this build has no vector instructions: {system_info.decode()}")
    return found[-1]


def time_decoder(feeds: dict[str, Feed], threads: int) -> None:
    """Try each setting briefly, then time the best for prompts and for decoding."""
    long, short = prompt_ids(LONG_PROMPT), prompt_ids(SHORT_PROMPT)
    trials = {}
    for name, feed in feeds.items():
        rates(feed, short[:2], 1)  # touches every weight
        trials[name] = rates(feed, short, 8)

    name = max(trials, key=lambda name: trials[name][1])
    rate = max(rates(feeds[name], short, DECODED)[1] for _ in range(REPEATS))
    Result(DECODE, threads, rate, name).report()

    # Settings that are close on a short prompt may change places on a long one.
    bar = 0.85 * max(prompt_rate for prompt_rate, _ in trials.values())
    close = {n: rates(feeds[n], long, 0)[0] for n in trials if trials[n][0] >= bar}
    name = max(close, key=lambda name: close[name])
    again = [rates(feeds[name], long, 0)[0] for _ in range(REPEATS - 1)]
    Result(PROMPT, threads, max(close[name], *again), name).report()
