"""Print how fast the Embedder runs ModernBERT-base beside torch, on one thread.

Name workloads to time only those.
"""

import sys
import time
from pathlib import Path
from typing import Any

import encoder
import texts
import torch
import transformers
from common import built

MODEL = "nomic-ai/modernbert-embed-base"
SENTENCES = texts.sentences(26)
# The texts, and the rounds of which the best counts.
WORK = {
    "query": (["When is the rent due?"], 4),
    "sentences": (sorted(SENTENCES[:12], key=len), 2),
    "page": ([" ".join(SENTENCES)], 2),
}
BATCH = 4


def torch_seconds(model: Any, tokenizer: Any, inputs: list[str]) -> float:
    start = time.perf_counter()
    with torch.inference_mode():
        for at in range(0, len(inputs), BATCH):
            model(
                **tokenizer(inputs[at : at + BATCH], padding=True, return_tensors="pt")
            )
    return time.perf_counter() - start


def print_table(program: Path, wanted: list[str]) -> None:
    torch.set_num_threads(1)
    model = transformers.AutoModel.from_pretrained(MODEL, dtype=torch.float32)
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(MODEL)
    print("| work | tokens | hilo's tokens a second | against torch |")
    print("| --- | --- | --- | --- |")
    with encoder.Encoder(program, MODEL, GOMAXPROCS="1") as hilo:
        hilo.ask("documents", ["warm"])
        torch_seconds(model, tokenizer, ["warm"])
        for name in wanted or WORK:
            inputs, rounds = WORK[name]
            ours = theirs = float("inf")
            for _ in range(rounds):
                ours = min(ours, hilo.ask("documents", inputs, Quiet=True)["Seconds"])
                theirs = min(theirs, torch_seconds(model, tokenizer, inputs))
            tokens = sum(map(len, tokenizer(inputs).input_ids))
            cells = name, tokens, f"{tokens / ours:.0f}", f"{theirs / ours:.2f}x"
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    with built(encoder.PACKAGE) as folder:
        print_table(folder / "encode", sys.argv[1:])
