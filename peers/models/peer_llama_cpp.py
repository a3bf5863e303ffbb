"""Time llama.cpp through its C API, with a Float16 cache.

Given thread counts, it times 16-bit weights. With --serve FILE THREADS, it times
what speed_gguf.py asks for.
"""

import sys
from pathlib import Path
from typing import Any

import gguf_files
import llama_cpp
import numpy as np
from common import LLAMA
from workload import (
    PEER_BATCH,
    PEER_CONTEXT,
    Feed,
    serve,
    thread_counts,
    time_decoder,
    vector_instructions,
)


def load_model(path: Path) -> Any:
    llama_cpp.llama_backend_init()
    params = llama_cpp.llama_model_default_params()
    params.n_gpu_layers = 0
    return llama_cpp.llama_model_load_from_file(bytes(path), params)


def new_context(model: Any, threads: int, flash: bool) -> Any:
    params = llama_cpp.llama_context_default_params()
    params.n_ctx = params.n_batch = PEER_CONTEXT
    params.n_ubatch = PEER_BATCH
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


def instructions() -> str:
    return vector_instructions(llama_cpp.llama_print_system_info())


def open_feeds(model: Any, threads: int, prefix: str = "") -> dict[str, Feed]:
    return {
        f"{prefix}flash attention {flash}": open_feed(model, threads, flash == "on")
        for flash in ("off", "on")
    }


def main() -> None:
    if sys.argv[1] == "--serve":
        feeds = open_feeds(load_model(Path(sys.argv[2])), int(sys.argv[3]))
        serve(instructions(), feeds)
        return
    gguf_files.make(LLAMA, "F16")
    models = {w: load_model(gguf_files.path(LLAMA, w)) for w in ("F16", "BF16")}
    for threads in thread_counts():
        feeds = {}
        for weights, model in models.items():
            feeds |= open_feeds(model, threads, f"{instructions()}, {weights}, ")
        time_decoder(feeds, threads)


if __name__ == "__main__":
    main()
