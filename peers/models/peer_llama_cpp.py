"""Time llama.cpp through its C API, with 16-bit weights and a Float16 cache."""

import json
import os
import platform
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import ml_dtypes
import numpy as np
from common import LLAMA, weights_file
from huggingface_hub import hf_hub_download
from safetensors import deserialize
from workload import LONG_PROMPT, Feed, thread_counts, time_decoder, tokenizer

WEIGHT_TYPES: dict[str, Any] = {"F16": np.float16, "BF16": ml_dtypes.bfloat16}


def write_gguf(path: Path, weight_type: str) -> None:
    """Write the model with no vocabulary, since the timings pass token ids."""
    config = json.loads(Path(hf_hub_download(LLAMA, "config.json")).read_text())
    head_dim = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    checkpoint = weights_file(LLAMA).read_bytes()
    for source, tensor in deserialize(checkpoint):  # type: ignore[no-untyped-call]
        name = str(names.get_name(source, try_suffixes=[".weight"]))
        values = np.frombuffer(tensor["data"], WEIGHT_TYPES[tensor["dtype"]])
        values = values.reshape(tensor["shape"])
        if values.ndim == 1:
            writer.add_tensor(name, values.astype(np.float32))
            continue
        if "q_proj" in source or "k_proj" in source:
            # llama.cpp rotates neighbours, where the checkpoint pairs a head's halves.
            halves = values.reshape(-1, 2, head_dim // 2, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        bits = values.astype(WEIGHT_TYPES[weight_type]).view(np.float16)
        writer.add_tensor(name, bits, raw_dtype=gguf.GGMLQuantizationType[weight_type])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def open_context(model: Any, threads: int, flash: bool) -> Feed:
    params = llama_cpp.llama_context_default_params()
    params.n_ctx = params.n_batch = params.n_ubatch = LONG_PROMPT
    params.n_threads = params.n_threads_batch = threads
    params.flash_attn_type = int(flash)
    context: Any = llama_cpp.llama_init_from_model(model, params)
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


def check_conversion(feed: Feed) -> None:
    words = tokenizer(LLAMA)
    text = "The capital of Italy is Rome. The capital of France is"
    if words.decode([feed(words.encode(text).ids, True)]) != " Paris":
        sys.exit("the GGUF file doesn't behave like the model")


def main() -> None:
    instructions = vector_instructions()
    llama_cpp.llama_backend_init()
    with tempfile.TemporaryDirectory() as folder:
        models = {}
        for weight_type in WEIGHT_TYPES:
            path = Path(folder, f"{weight_type}.gguf")
            write_gguf(path, weight_type)
            params = llama_cpp.llama_model_default_params()
            params.n_gpu_layers = 0
            models[weight_type] = llama_cpp.llama_model_load_from_file(
                bytes(path), params
            )
        os.sync()  # or writing the files back competes with the timings
        for threads in thread_counts():
            feeds = {
                f"{instructions}, {weight_type}, flash attention {flash}": open_context(
                    model, threads, flash == "on"
                )
                for weight_type, model in models.items()
                for flash in ("off", "on")
            }
            check_conversion(next(iter(feeds.values())))
            time_decoder(feeds, threads)


if __name__ == "__main__":
    main()
