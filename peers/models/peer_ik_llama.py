"""Time what speed_gguf.py asks of ik_llama.cpp, through its C API.

peer_ik_llama.py --serve FILE THREADS
"""

import ctypes
import sys
from pathlib import Path
from typing import Any

import numpy as np
from ik_llama_cpp import _ctypes_api as api  # The public class can't repack weights.
from ik_llama_cpp._internals import make_batch_range
from workload import PEER_BATCH, PEER_CONTEXT, Feed, serve, vector_instructions


def load_model(path: Path, repack: bool) -> Any:
    """Repacking is its options -rtr and -mqkv, which need a copy of the file."""
    params = api.llama_model_default_params()
    params.n_gpu_layers = 0
    params.repack_tensors = params.merge_qkv = repack
    params.use_mmap = not repack
    return api.llama_model_load_from_file(bytes(path), params)


def open_feed(model: Any, threads: int, flash: bool) -> Feed:
    params = api.llama_context_default_params()
    params.n_ctx = params.n_batch = PEER_CONTEXT
    params.n_ubatch = PEER_BATCH
    params.n_threads = params.n_threads_batch = threads
    params.flash_attn = flash
    context = api.llama_init_from_model(model, params)
    shape = (api.llama_vocab_n_tokens(api.llama_model_get_vocab(model)),)
    position = 0

    def feed(tokens: list[int], fresh: bool) -> int:
        nonlocal position
        if fresh:
            api.llama_kv_cache_clear(context)
            position = 0
        batch = make_batch_range(tokens, pos_start=position)
        if api.llama_decode(context, batch) != 0:
            sys.exit("llama_decode failed")
        api.llama_batch_free(batch)
        position += len(tokens)
        logits = api.llama_get_logits_ith(context, -1)
        return int(np.ctypeslib.as_array(logits, shape).argmax())

    return feed


def main() -> None:
    path, threads = Path(sys.argv[2]), int(sys.argv[3])
    api.llama_backend_init()
    feeds = {}
    for weights in "as stored", "repacked":
        model = load_model(path, weights == "repacked")
        for flash in "off", "on":
            setting = f"{weights}, flash attention {flash}"
            feeds[setting] = open_feed(model, threads, flash == "on")
    system_info = api._lib.llama_print_system_info
    system_info.restype = ctypes.c_char_p
    serve(vector_instructions(system_info()), feeds)


if __name__ == "__main__":
    main()
