"""Hold generate's logits on GGUF files to transformers, beside llama.cpp's.

Single logits jump when activations are rounded, so the measure is the mean KL
divergence. The text is from Python's language reference. Arguments name more
quantizations to check.
"""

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
from common import Checks, built, run
from peer_llama_cpp import load_model, new_context
from safetensors import safe_open

TOPICS = "objects", "exceptions", "naming", "import", "debugger", "booleans"
MAX_RATIO = 1.05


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


def check_model(checks: Checks, folder: Path, name: str) -> None:
    words = workload.tokenizer(name)
    cut = [words.encode(topics[t]).ids[: workload.LONG_PROMPT] for t in TOPICS]
    prompts = [words.encode(words.decode(ids)).ids for ids in cut]
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    wanted = [model(torch.tensor([ids])).logits[0] for ids in prompts]
    for quantization in *gguf_files.QUANTIZATIONS, *sys.argv[1:]:
        file = gguf_files.path(name, quantization)
        peer = load_model(file)
        contexts = [new_context(peer, 2, flash) for flash in (False, True)]
        totals, same_ids = np.zeros(3), True
        for ids, want in zip(prompts, wanted, strict=True):
            got_ids, ours = hilo_logits(folder, file, words.decode(ids))
            theirs = [llama_cpp_logits(c, ids, want.shape[1]) for c in contexts]
            totals += [divergence(want, got) for got in (ours, *theirs)]
            same_ids = same_ids and got_ids == ids
        mean, bar = totals[0] / len(prompts), min(totals[1:]) / len(prompts)
        checks.expect(
            same_ids and mean <= MAX_RATIO * bar,
            f"{file.name}: KL {mean:.5f}, {mean / bar:.3f}x llama.cpp's {bar:.5f}",
        )


def main() -> None:
    gguf_files.make(*sys.argv[1:])
    checks = Checks()
    with built("./generate") as folder, torch.inference_mode():
        for name in gguf_files.MODELS:
            check_model(checks, folder, name)
    checks.exit()


if __name__ == "__main__":
    main()
