"""Hold generate's logits on GGUF files to transformers, beside llama.cpp's.

Single logits jump when activations are rounded, so the measure is the mean KL
divergence. The text is from Python's language reference.
"""

import argparse
import json
import sys
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import gguf_files
import llama_cpp
import numpy as np
import torch
import transformers
import workload
from common import MIXTURE, Checks, built, run
from peer_llama_cpp import load_model, new_context
from safetensors import safe_open

TOPICS = "objects", "exceptions", "naming", "import", "debugger", "booleans"
MAX_RATIO = 1.05
FILES = dict.fromkeys(gguf_files.MODELS, gguf_files.QUANTIZATIONS)
FILES[MIXTURE] = "Q4_K_M", "IQ4_XS", "Q3_K_M"


def hilo_logits(folder: Path, file: Path, text: str) -> tuple[list[int], torch.Tensor]:
    trace = folder / "trace.safetensors"
    flags = "-model", file, "-raw", "-n", 1, "-trace", trace, "-trace-prompt"
    run(folder / "generate", *flags, text)
    with safe_open(trace, "pt") as saved:
        ids = json.loads(saved.metadata()["prompt"])
        return ids, saved.get_tensor("prompt_logits").clone()


def llama_cpp_logits(context: Any, ids: list[int], vocabulary: int) -> torch.Tensor:
    memory: Any = llama_cpp.llama_get_memory(context)
    llama_cpp.llama_memory_clear(memory, False)
    tokens, wanted = (llama_cpp.llama_token * len(ids))(*ids), np.ones(len(ids), "i1")
    batch = llama_cpp.llama_batch_get_one(tokens, len(ids))
    batch.logits = np.ctypeslib.as_ctypes(wanted)
    if llama_cpp.llama_decode(context, batch) != 0:
        sys.exit("llama_decode failed")
    logits = llama_cpp.llama_get_logits(context)
    return torch.tensor(np.ctypeslib.as_array(logits, (len(ids), vocabulary)))


def divergence(want: torch.Tensor, got: torch.Tensor) -> float:
    p, q = want.double().log_softmax(-1), got.double().log_softmax(-1)
    return float((p.exp() * (p - q)).sum(-1).mean())


def check_model(checks: Checks, folder: Path, name: str, formats: list[str]) -> None:
    gguf_files.make(name, *formats)
    words = workload.tokenizer(name)
    cut = [words.encode(topics[t]).ids[: workload.LONG_PROMPT] for t in TOPICS]
    texts = [words.decode(ids) for ids in cut]
    # A GGUF file may split a text otherwise than tokenizer.json does, as Granite's do.
    first = str(gguf_files.path(name, formats[0]))
    splitter = llama_cpp.Llama(first, vocab_only=True, verbose=False)
    prompts = [splitter.tokenize(text.encode(), special=True) for text in texts]
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    wanted = [model(torch.tensor([ids])).logits[0] for ids in prompts]
    for quantization in formats:
        file = gguf_files.path(name, quantization)
        peer = load_model(file)
        contexts = [new_context(peer, 2, flash) for flash in (False, True)]
        totals, same_ids = np.zeros(3), True
        for text, ids, want in zip(texts, prompts, wanted, strict=True):
            got_ids, ours = hilo_logits(folder, file, text)
            theirs = [llama_cpp_logits(c, ids, want.shape[1]) for c in contexts]
            totals += [divergence(want, got) for got in (ours, *theirs)]
            same_ids = same_ids and got_ids == ids
        mean, bar = totals[0] / len(prompts), min(totals[1:]) / len(prompts)
        checks.expect(
            same_ids and mean <= MAX_RATIO * bar,
            f"{file.name}: KL {mean:.5f}, {mean / bar:.3f}x llama.cpp's {bar:.5f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=FILES)
    parser.add_argument("--formats", nargs="+", help="such as IQ4_NL")
    args = parser.parse_args()
    checks = Checks()
    with built("./generate") as folder, torch.inference_mode():
        for name in args.models:
            check_model(checks, folder, name, args.formats or list(FILES[name]))
    checks.exit()


if __name__ == "__main__":
    main()
