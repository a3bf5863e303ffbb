"""Time llama.cpp through its C API, with a Float16 cache.

Given thread counts, it times 16-bit weights. With --serve FILE THREADS, it prints
a list of results on that file for each line that it reads.
"""

import json
import platform
import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gguf_files
import llama_cpp
import numpy as np
import workload
from common import LLAMA
from workload import LONG_PROMPT, Feed, Result, rates, thread_counts, time_decoder


def load_model(path: Path) -> Any:
    llama_cpp.llama_backend_init()
    params = llama_cpp.llama_model_default_params()
    params.n_gpu_layers = 0
    return llama_cpp.llama_model_load_from_file(bytes(path), params)


def new_context(model: Any, threads: int, flash: bool) -> Any:
    params = llama_cpp.llama_context_default_params()
    params.n_ctx = params.n_batch = params.n_ubatch = LONG_PROMPT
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
    feeds = open_feeds(load_model(path), threads)
    long = workload.prompt_ids(LONG_PROMPT)
    short = workload.prompt_ids(workload.SHORT_PROMPT)
    for feed in feeds.values():
        rates(feed, short[:2], 1)  # touches every weight
    for _ in sys.stdin:
        results = []
        for name, feed in feeds.items():
            decoding = rates(feed, short, workload.DECODED)[1]
            results += [
                Result(workload.DECODE, threads, decoding, name),
                Result(workload.PROMPT, threads, rates(feed, long, 0)[0], name),
            ]
        print(json.dumps([asdict(result) for result in results]), flush=True)


def main() -> None:
    if sys.argv[1] == "--serve":
        serve(Path(sys.argv[2]), int(sys.argv[3]))
        return
    gguf_files.make("F16")
    models = {w: load_model(gguf_files.path(LLAMA, w)) for w in ("F16", "BF16")}
    for threads in thread_counts():
        feeds: dict[str, Feed] = {}
        for weights, model in models.items():
            feeds |= open_feeds(model, threads, weights)
        time_decoder(feeds, threads)


if __name__ == "__main__":
    main()
