"""Time llama.cpp through its C API, with a Float16 cache.

Given thread counts, it times 16-bit weights. With --serve FILE THREADS, it reads
lines of [flash attention, prompt, tokens to decode], and prints both rates for each.
"""

import json
import platform
import re
import sys
from pathlib import Path
from typing import Any

import gguf_files
import llama_cpp
import numpy as np
from common import LLAMA
from workload import Feed, rates, thread_counts, time_decoder

LONGEST_PROMPT = 512


def load_model(path: Path) -> Any:
    llama_cpp.llama_backend_init()
    params = llama_cpp.llama_model_default_params()
    params.n_gpu_layers = 0
    return llama_cpp.llama_model_load_from_file(bytes(path), params)


def new_context(model: Any, threads: int, flash: bool) -> Any:
    params = llama_cpp.llama_context_default_params()
    params.n_ctx = params.n_batch = params.n_ubatch = LONGEST_PROMPT
    params.n_threads = params.n_threads_batch = threads
    params.flash_attn_type = int(flash)
    return llama_cpp.llama_init_from_model(model, params)


def open_feed(model: Any, threads: int, flash: bool) -> Feed:
    context = new_context(model, threads, flash)
    vocabulary: Any = llama_cpp.llama_model_get_vocab(model)
    shape = (llama_cpp.llama_vocab_n_tokens(vocabulary),)
    memory: Any = llama_cpp.llama_get_memory(context)

    def feed(tokens: list[int], fresh: bool) -> int:
        if fresh:
            llama_cpp.llama_memory_clear(memory, False)
        ids = (llama_cpp.llama_token * len(tokens))(*tokens)
        batch = llama_cpp.llama_batch_get_one(ids, len(tokens))
        if llama_cpp.llama_decode(context, batch) != 0:
            sys.exit("llama_decode failed")
        logits = llama_cpp.llama_get_logits_ith(context, -1)
        return int(np.ctypeslib.as_array(logits, shape).argmax())

    return feed


def vector_instructions() -> str:
    """Return the widest set in this build, or exit: a scalar build is no peer."""
    info = llama_cpp.llama_print_system_info().decode()
    found: list[str] = re.findall(r"\b(AVX2|AVX512|NEON) = 1", info)
    if not found:
        sys.exit(f"llama.cpp lacks {platform.machine()} vector instructions: {info}")
    return found[-1]


def open_feeds(model: Any, threads: int, *settings: str) -> dict[str, Feed]:
    prefix = ", ".join((vector_instructions(), *settings))
    return {
        f"{prefix}, flash attention {flash}": open_feed(model, threads, flash == "on")
        for flash in ("off", "on")
    }


def serve(path: Path, threads: int) -> None:
    model = load_model(path)
    feeds = {flash: open_feed(model, threads, flash == "on") for flash in ("off", "on")}
    for feed in feeds.values():
        rates(feed, list(range(16)), 1)  # touches every weight, or nearly every expert
    print(vector_instructions(), flush=True)
    for line in sys.stdin:
        flash, prompt, steps = json.loads(line)
        print(json.dumps(rates(feeds[flash], prompt, steps)), flush=True)


def main() -> None:
    if sys.argv[1] == "--serve":
        serve(Path(sys.argv[2]), int(sys.argv[3]))
        return
    gguf_files.make(LLAMA, "F16")
    models = {w: load_model(gguf_files.path(LLAMA, w)) for w in ("F16", "BF16")}
    for threads in thread_counts():
        feeds: dict[str, Feed] = {}
        for weights, model in models.items():
            feeds |= open_feeds(model, threads, weights)
        time_decoder(feeds, threads)


if __name__ == "__main__":
    main()
