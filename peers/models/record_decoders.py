"""Write infer/testdata/decoders: tiny seeded models, and transformers' logits for them.

Each is saved by transformers, and converted to GGUF by llama.cpp's own script.
Name cases to record only those.
"""

import json
import runpy
import shutil
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

import gguf_files
import tokenizers
import torch
import transformers
from common import ROOT
from safetensors.torch import load_file, save_file
from transformers.convert_slow_tokenizer import bytes_to_unicode

OUT = ROOT / "infer" / "testdata" / "decoders"
# Several windows long, and past a page of the cache. The Go tests have the same ids.
IDS = [(i * i + 5 * i) % 37 for i in range(70)]
LENGTHS, LOGITS = (3, 19, 70), 12
VOCABULARY = 260

Settings = dict[str, Any]

SIZES: Settings = {
    "vocab_size": VOCABULARY,
    "hidden_size": 16,
    "intermediate_size": 20,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 700,
    "tie_word_embeddings": True,
    "bos_token_id": 256,
    "eos_token_id": 257,
}


@dataclass
class Case:
    kind: str
    settings: Settings
    # False where the converter drops a setting, so that its file is another model.
    gguf: bool = True
    # Save the experts as transformers 5 holds them, and not as older versions did.
    fused: bool = False
    # More flags for the converter.
    flags: tuple[str, ...] = ()
    # For a model with a vision tower: its type and its settings.
    outer: tuple[str, Settings] | None = None
    # Add a layer that predicts further tokens, which transformers doesn't save.
    mtp: bool = False
    # Convert as an older llama.cpp did: no joined matrices, and no list of layers.
    unjoined: bool = False
    # Edits that make config.json look like a published one. None removes a key.
    published: Settings = field(default_factory=dict)


def yarn(**more: object) -> Settings:
    scaling = {"rope_type": "yarn", "factor": 4.0, "rope_theta": 100.0, **more}
    scaling["original_max_position_embeddings"] = 64
    return {"head_dim": 16, "max_position_embeddings": 256, "rope_parameters": scaling}


GRANITE = {
    "embedding_multiplier": 3.0,
    "attention_multiplier": 0.3,
    "residual_multiplier": 0.7,
    "logits_scaling": 1.5,
}
GRANITE_MOE = {**GRANITE, "num_local_experts": 5, "num_experts_per_tok": 2}
QWEN3_MOE = {"head_dim": 8, "num_experts": 6, "num_experts_per_tok": 3}
QWEN3_MOE["moe_intermediate_size"] = 7
LINEAR = {"rope_type": "linear", "factor": 8.0}
GEMMA = {"head_dim": 6, "sliding_window": 21, "query_pre_attn_scalar": 6}
SIGLIP = {"hidden_size": 4, "intermediate_size": 4, "num_hidden_layers": 1}
SIGLIP |= {"num_attention_heads": 1, "image_size": 4, "patch_size": 2}
QWEN35: Settings = {"head_dim": 16, "linear_conv_kernel_dim": 4}
QWEN35 |= {"linear_num_key_heads": 2, "linear_key_head_dim": 5}
QWEN35 |= {"linear_num_value_heads": 6, "linear_value_head_dim": 3}
MROPE = {"rope_type": "default", "rope_theta": 100, "partial_rotary_factor": 0.5}
MROPE |= {"mrope_interleaved": True, "mrope_section": [2, 1, 1]}
QWEN_TOWER = {"depth": 1, "hidden_size": 4, "intermediate_size": 4, "num_heads": 1}
QWEN_TOWER |= {"patch_size": 1, "out_hidden_size": 16, "num_position_embeddings": 4}
CASES = {
    "yarn": Case("qwen3", yarn()),
    "yarn-tuned": Case(
        "llama",
        yarn(beta_fast=4.0, beta_slow=0.5, attention_factor=0.9, truncate=False),
    ),
    "yarn-mscale": Case("qwen2", yarn(mscale=3.0, mscale_all_dim=1.0), gguf=False),
    "qwen2-window": Case(
        "qwen2",
        {"use_sliding_window": True, "sliding_window": 5, "max_window_layers": 1},
        gguf=False,
        published={"layer_types": None},
    ),
    "mistral": Case("mistral", {"sliding_window": None}),
    "mistral-window": Case("mistral", {"sliding_window": 18}, gguf=False),
    "granite": Case("granite", GRANITE),
    "granitemoe": Case("granitemoe", GRANITE_MOE),
    "granitemoe-fused": Case("granitemoe", GRANITE_MOE, gguf=False, fused=True),
    "qwen3_moe": Case("qwen3_moe", {**QWEN3_MOE, "norm_topk_prob": True}),
    "qwen3_moe-fused": Case(
        "qwen3_moe", {**QWEN3_MOE, "mlp_only_layers": [0]}, gguf=False, fused=True
    ),
    "qwen3_moe-joined": Case(
        "qwen3_moe",
        {**QWEN3_MOE, "norm_topk_prob": True, "attention_bias": True},
        flags=("--fuse-qkv",),
    ),
    "gemma3_text": Case(
        "gemma3_text",
        {
            **GEMMA,
            "query_pre_attn_scalar": 3,
            "final_logit_softcapping": 2.0,
            "layer_types": ["full_attention", "sliding_attention"],
        },
        gguf=False,
    ),
    "gemma3": Case(
        "gemma3_text",
        {**GEMMA, "num_hidden_layers": 7, "rope_scaling": LINEAR},
        outer=("gemma3", {"vision_config": SIGLIP, "mm_tokens_per_image": 1}),
        published={
            "layer_types": None,
            "rope_parameters": None,
            "rope_scaling": LINEAR,
        },
    ),
    "qwen3_5_text": Case(
        "qwen3_5_text",
        {
            **QWEN35,
            "num_hidden_layers": 3,
            "layer_types": ["linear_attention", "full_attention", "linear_attention"],
        },
    ),
    "qwen3_5": Case(
        "qwen3_5_text",
        {
            **QWEN35,
            "linear_conv_kernel_dim": 3,
            "num_hidden_layers": 4,
            "rope_parameters": MROPE,
        },
        outer=("qwen3_5", {"vision_config": QWEN_TOWER}),
        mtp=True,
        unjoined=True,
        published={
            "layer_types": None,
            "partial_rotary_factor": None,
            "full_attention_interval": 4,
            "attn_output_gate": True,
            "output_gate_type": "swish",
            "mamba_ssm_dtype": "float32",
            "mlp_only_layers": [],
            "mtp_num_hidden_layers": 1,
            "mtp_use_dedicated_embeddings": False,
        },
    ),
}


def make_tokenizer() -> Any:
    """A token for each byte, as in the Go tests. Only the converter reads it."""
    spellings = bytes_to_unicode()
    tokens = [spellings[byte] for byte in range(256)]
    tokens += ["<|im_start|>", "<|im_end|>", "ab", "cd"]
    ids = {token: i for i, token in enumerate(tokens)}
    merges = [("a", "b"), ("c", "d")]
    inner: Any = tokenizers.Tokenizer(tokenizers.models.BPE(ids, merges))
    inner.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    inner.add_special_tokens(tokens[256:258])
    wrap: Any = transformers.PreTrainedTokenizerFast
    return wrap(tokenizer_object=inner)


def make_model(case: Case) -> Any:
    torch.manual_seed(1)
    library: Any = transformers
    config = library.AutoConfig.for_model(case.kind, **(SIZES | case.settings))
    maker = library.AutoModelForCausalLM
    if case.outer:
        kind, settings = case.outer
        settings = {**settings, "tie_word_embeddings": True}
        config = library.AutoConfig.for_model(kind, text_config=config, **settings)
        maker = library.AutoModelForImageTextToText
    model = maker.from_config(config, experts_implementation="eager").eval()
    for name, weight in model.named_parameters():
        # A norm's gain varies about where it starts, at 0 or 1. Halves hold each value.
        center = weight.mean().round() if "norm" in name else 0
        weight.copy_(center + torch.randint_like(weight, -8, 8) / 16)
    return model


def add_mtp(file: Path) -> None:
    """Qwen3.5's checkpoints end with one more layer of full attention, as "mtp"."""
    tensors, last = load_file(file), "model.language_model.layers.3."
    for name in [name for name in tensors if name.startswith(last)]:
        tensors[name.replace(last, "mtp.layers.0.")] = -tensors[name]
    width = SIZES["hidden_size"]
    tensors["mtp.fc.weight"] = torch.ones(width, 2 * width, dtype=torch.bfloat16)
    for name in "norm", "pre_fc_norm_embedding", "pre_fc_norm_hidden":
        tensors[f"mtp.{name}.weight"] = torch.ones(width, dtype=torch.bfloat16)
    save_file(tensors, file, {"format": "pt"})


def qwen35_options(case: Case) -> list[Any]:
    """Return patches of the converter's classes, whose flags would outlast a run."""
    model: Any = __import__("conversion.qwen").qwen.Qwen3_5TextModel
    patches: list[Any] = [patch.object(model, "no_mtp", not case.mtp)]
    if case.kind == "qwen3_5_text":  # Its own tokenizer class would add tokens.
        loader = transformers.AutoTokenizer
        patches.append(
            patch.object(loader, "from_pretrained", lambda *_, **__: make_tokenizer())
        )
    if case.unjoined:
        writer = sys.modules["gguf"].GGUFWriter
        patches.append(patch.object(model, "_SHARED_INPUT_MERGES", ()))
        patches.append(patch.object(writer, "add_recurrent_layers", lambda *_: None))
    return patches


def convert(folder: Path, target: Path, case: Case) -> None:
    """Run the converter in this process, where it can be told the tokenizer's kind."""
    script = gguf_files.source() / "convert_hf_to_gguf.py"
    sys.path[:0] = [str(script.parent), str(script.parent / "gguf-py")]
    base: Any = __import__("conversion.base").base
    base.TextModel.get_vocab_base_pre = lambda *_: "gpt-2"
    make_tokenizer().save_pretrained(folder)
    sys.argv = ["", str(folder), "--outtype", "bf16", "--outfile", str(target)]
    sys.argv += case.flags
    with ExitStack() as stack:
        for option in qwen35_options(case):
            stack.enter_context(option)
        runpy.run_path(str(script), run_name="__main__")


def publish(file: Path, edits: Settings) -> None:
    config = json.loads(file.read_text())
    text_config = config.get("text_config", config)
    for key, value in edits.items():
        text_config[key] = value
        if value is None:
            del text_config[key]
    file.write_text(json.dumps(config) + "\n")


def record(name: str, case: Case, scratch: Path) -> None:
    model, out, saved = make_model(case), OUT / name, scratch / name
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    logits = model(input_ids=torch.tensor([IDS])).logits[0, :, :LOGITS]
    wanted = {n: [round(x, 5) for x in logits[n - 1].tolist()] for n in LENGTHS}
    (out / "logits.json").write_text(json.dumps(wanted) + "\n")

    model.to(torch.bfloat16).save_pretrained(saved, save_original_format=not case.fused)
    if case.mtp:
        add_mtp(saved / "model.safetensors")
    if case.gguf:
        convert(saved, out / "model.gguf", case)
    for file in "config.json", "model.safetensors":
        shutil.copyfile(saved / file, out / file)
    publish(out / "config.json", case.published)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        for name in sys.argv[1:] or CASES:
            record(name, CASES[name], Path(scratch))


if __name__ == "__main__":
    main()
