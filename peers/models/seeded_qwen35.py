"""Make a GGUF file with the shapes of Qwen3.5-0.8B and seeded weights, for timing.

Each tensor has the format that llama-quantize gives it in Q4_K_M. Its blocks are
random bytes under a fixed scale, so the file takes seconds. Its text is nonsense.
"""

from pathlib import Path
from typing import Any

import gguf
import gguf_files
import numpy as np
from common import HYBRID

LAYERS, INTERVAL, WIDTH, INNER, VOCABULARY = 24, 4, 1024, 3584, 248320
HEADS, KV_HEADS, HEAD_DIM = 8, 2, 256
LINEAR_HEADS, LINEAR_DIM, TAPS = 16, 128, 4

Q4_K, Q6_K = gguf.GGMLQuantizationType.Q4_K, gguf.GGMLQuantizationType.Q6_K
# Where a block has its Float16 scales, and those that give weights of about 0 +- 0.02.
SCALES = {Q4_K: (0, [8e-5, 6e-4]), Q6_K: (208, [1.5e-5])}

random = np.random.default_rng(1)


def add_settings(writer: Any) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_K_M)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_float32("qwen35.attention.layer_norm_rms_epsilon", 1e-6)
    writer.add_float32("qwen35.rope.freq_base", 1e7)
    writer.add_array("qwen35.rope.dimension_sections", [11, 11, 10, 0])
    for key, size in {
        "block_count": LAYERS,
        "context_length": 262144,
        "embedding_length": WIDTH,
        "feed_forward_length": INNER,
        "full_attention_interval": INTERVAL,
        "attention.head_count": HEADS,
        "attention.head_count_kv": KV_HEADS,
        "attention.key_length": HEAD_DIM,
        "attention.value_length": HEAD_DIM,
        "rope.dimension_count": HEAD_DIM // 4,
        "ssm.conv_kernel": TAPS,
        "ssm.state_size": LINEAR_DIM,
        "ssm.group_count": LINEAR_HEADS,
        "ssm.time_step_rank": LINEAR_HEADS,
        "ssm.inner_size": LINEAR_HEADS * LINEAR_DIM,
    }.items():
        writer.add_uint32(f"qwen35.{key}", size)


def add_vocabulary(writer: Any) -> None:
    """A token for each byte, in GPT-2's spelling, and then numbers up to the size."""
    plain = [*range(33, 127), *range(161, 173), *range(174, 256)]
    tokens = [chr(code) for code in (*plain, *range(256, 512 - len(plain)))]
    tokens += [str(10 + i) for i in range(VOCABULARY - 257)] + ["<|endoftext|>"]
    kinds = [gguf.TokenType.NORMAL] * (VOCABULARY - 1) + [gguf.TokenType.CONTROL]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("qwen35")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges(["1 0"])
    writer.add_eos_token_id(VOCABULARY - 1)


def add_matrix(writer: Any, name: str, rows: int, cols: int, kind: Any = Q4_K) -> None:
    elements, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = random.integers(0, 256, (rows * cols // elements, size), dtype=np.uint8)
    at, scales = SCALES[kind]
    blocks[:, at : at + 2 * len(scales)] = np.array(scales, "<f2").view(np.uint8)
    writer.add_tensor(f"{name}.weight", blocks.reshape(rows, -1), raw_dtype=kind)


def add_floats(writer: Any, name: str, low: float, high: float, *shape: int) -> None:
    writer.add_tensor(name, random.uniform(low, high, shape).astype(np.float32))


def add_layer(writer: Any, layer: int) -> None:
    at, eighth = f"blk.{layer}.", LAYERS // 8
    more_bits = layer < eighth or layer >= 7 * eighth or (layer - eighth) % 3 == 2
    finer = Q6_K if more_bits else Q4_K
    norms = {"attn_norm": WIDTH, "post_attention_norm": WIDTH}
    if (layer + 1) % INTERVAL == 0:
        norms |= {"attn_q_norm": HEAD_DIM, "attn_k_norm": HEAD_DIM}
        add_matrix(writer, at + "attn_q", 2 * HEADS * HEAD_DIM, WIDTH)
        add_matrix(writer, at + "attn_k", KV_HEADS * HEAD_DIM, WIDTH)
        add_matrix(writer, at + "attn_v", KV_HEADS * HEAD_DIM, WIDTH, finer)
        add_matrix(writer, at + "attn_output", WIDTH, HEADS * HEAD_DIM)
    else:
        norms["ssm_norm"], values = LINEAR_DIM, LINEAR_HEADS * LINEAR_DIM
        add_matrix(writer, at + "attn_qkv_gate", 4 * values, WIDTH, finer)
        add_matrix(writer, at + "ssm_beta_alpha", 2 * LINEAR_HEADS, WIDTH)
        add_matrix(writer, at + "ssm_out", WIDTH, values)
        add_floats(writer, at + "ssm_conv1d.weight", -0.5, 0.5, 3 * values, TAPS)
        # As in Mamba-2's initialization, heads keep from about 0.2 to 0.999 a token.
        add_floats(writer, at + "ssm_a", -16, -1, LINEAR_HEADS)
        add_floats(writer, at + "ssm_dt.bias", -7, -2.3, LINEAR_HEADS)
    add_matrix(writer, at + "ffn_gate", INNER, WIDTH)
    add_matrix(writer, at + "ffn_up", INNER, WIDTH)
    add_matrix(writer, at + "ffn_down", WIDTH, INNER, finer)
    for name, size in norms.items():
        add_floats(writer, f"{at}{name}.weight", 0.8, 1.2, size)


def make() -> Path:
    """Return the file, which is made if it is missing."""
    target = gguf_files.path(HYBRID, "Q4_K_M")
    if target.exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_suffix(".partial")
    writer: Any = gguf.GGUFWriter(partial, "qwen35")
    add_settings(writer)
    add_vocabulary(writer)
    add_matrix(writer, "token_embd", VOCABULARY, WIDTH, Q6_K)
    add_floats(writer, "output_norm.weight", 0.8, 1.2, WIDTH)
    for layer in range(LAYERS):
        add_layer(writer, layer)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return partial.rename(target)


if __name__ == "__main__":
    print(make())
