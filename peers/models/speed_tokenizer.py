"""Print how fast infer/tokenizer encodes beside Python's tokenizers, on one thread.

Name parts of models' names to time only those.
"""

import json
import os
import random
import sys
import time
from pathlib import Path
from typing import Any

import texts
import tokenizers
import vocabularies
from tokenizing import MODELS, MULTILINGUAL, ROOT, Tokenize, built_tokenize, files_of

PASSES, SIZE = 3, 200_000  # as tokenize's mode "time" has; characters in a workload
TIMED = [MODELS[i] for i in (0, 2, 5, 8)]


def workloads() -> dict[str, list[str]]:
    draw = random.Random(5)
    pages = [path.read_text() for path in sorted(ROOT.glob("docs/*.md"))]
    letters = "abcdefghijklmnopqrstuvwxyz"
    return {
        "sentences": texts.sentences(SIZE // 110),
        "documents": pages,
        "11 languages": draw.choices(MULTILINGUAL, k=SIZE // 50),
        # No word comes twice, or a word never ends.
        "random words": ["".join(draw.choices(letters + "    ", k=SIZE))],
        "one word": ["".join(draw.choices(letters, k=SIZE))],
    }


def python_seconds(tokenizer: Any, inputs: list[str]) -> float:
    """Time its fastest call, which skips offsets, with its cache of words warm."""
    tokenizer.no_truncation()
    tokenizer.no_padding()
    best = float("inf")
    for _ in range(PASSES):
        start = time.perf_counter()
        tokenizer.encode_batch_fast(inputs)
        best = min(best, time.perf_counter() - start)
    return best


def with_other_pattern(file: Path, folder: Path) -> Path:
    """Give a byte-level tokenizer a pattern that hilo doesn't match by hand."""
    contents = json.loads(file.read_text())
    regex = r"[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
    split = {"pattern": {"Regex": regex}, "behavior": "Isolated", "invert": False}
    spell = {"add_prefix_space": False, "use_regex": False, "trim_offsets": True}
    steps = [{"type": "Split", **split}, {"type": "ByteLevel", **spell}]
    contents["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}
    (folder / "other.json").write_text(json.dumps(contents))
    return folder / "other.json"


def print_table(tokenize: Tokenize, wanted: list[str]) -> None:
    files = {m.split("/")[1]: files_of(m) / "tokenizer.json" for m in TIMED}
    other = with_other_pattern(files["roberta-base"], tokenize.folder)
    files["roberta-base, another pattern"] = other
    for name in "llama", "gemma3", "qwen3.5":
        files[name] = vocabularies.folders()[name] / "tokenizer.json"
    work = workloads()
    print("MB/s of hilo / MB/s of Python")
    print("| tokenizer |", " | ".join(work), "| loading |")
    print("| --- " * (2 + len(work)) + "|")
    for name, file in files.items():
        if wanted and not any(part in name for part in wanted):
            continue
        cells, start = [], time.perf_counter()
        tokenizer = tokenizers.Tokenizer.from_file(str(file))
        their_loading = time.perf_counter() - start
        ours = tokenize(file, list(work.values()), "time")
        for inputs, seconds in zip(work.values(), ours, strict=True):
            size = sum(len(text.encode()) for text in inputs) / 1e6
            theirs = python_seconds(tokenizer, inputs)
            rates = f"{size / seconds:.0f} / {size / theirs:.1f}"
            cells.append(f"{theirs / seconds:.1f}x ({rates})")
        [loading] = tokenize(file, [None], "load")
        cells.append(f"{their_loading / loading:.1f}x ({loading:.2f} s)")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def main() -> None:
    with built_tokenize() as tokenize:
        os.environ |= {"TOKENIZERS_PARALLELISM": "false", "GOMAXPROCS": "1"}
        print_table(tokenize, sys.argv[1:])


if __name__ == "__main__":
    main()
