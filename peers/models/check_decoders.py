"""Check examples/generate on tiny seeded models, as transformers saves them today.

They have the real vocabularies of Qwen2 and Llama 3, from llama.cpp's source package,
which also has the expected token ids and the chat templates.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import gguf
import gguf_files
import texts
import tokenizers
import torch
import transformers
from common import Checks, built, run
from safetensors import safe_open
from tokenizers import decoders, normalizers, pre_tokenizers, processors
from transformers.models.qwen2.tokenization_qwen2 import PRETOKENIZE_REGEX

PROMPT = " Why is the café's sky blue?\n12345 "
TOKENS, MAX_LOGIT_ERROR = 12, 1e-3
PENALTY = 0.6  # which makes tokens repeat
LLAMA_CPP_PENALTY_WINDOW = 64
MAX_TENSORS = 9  # in a part of a split file
SIZES = {
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 4096,
}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
LINEAR_ROPE = {"rope_type": "linear", "rope_theta": 500.0, "factor": 4.0}
BIASES = {"attention_bias": True, "mlp_bias": True}
MODELS: list[tuple[str, dict[str, Any]]] = [
    ("llama", {"rope_parameters": LLAMA3_ROPE, "tie_word_embeddings": True}),
    ("llama", {"rope_parameters": LINEAR_ROPE, **BIASES}),
    ("qwen2", {"tie_word_embeddings": True}),
    ("qwen3", {"head_dim": 32}),
]
VOCABULARIES = {"llama": "llama-bpe", "qwen2": "qwen2", "qwen3": "qwen2"}
TEMPLATES = {
    "llama": "meta-llama-Llama-3.2-3B-Instruct",
    "qwen2": "Qwen-Qwen2.5-7B-Instruct",
    "qwen3": "Qwen-Qwen3-0.6B",
}


def test_file(name: str) -> Path:
    return gguf_files.source() / "models" / name


def make_tokenizer(vocabulary: str) -> Any:
    fields = gguf.GGUFReader(test_file(f"ggml-vocab-{vocabulary}.gguf")).fields
    tokens, kinds, merges = (
        fields[f"tokenizer.ggml.{key}"].contents()
        for key in ("tokens", "token_type", "merges")
    )
    llama = vocabulary == "llama-bpe"
    ids = {token: i for i, token in enumerate(tokens)}
    pairs = [tuple(merge.split(" ")) for merge in merges]
    inner: Any = tokenizers.Tokenizer(
        tokenizers.models.BPE(ids, pairs, ignore_merges=llama)
    )
    pattern, ends = PRETOKENIZE_REGEX, {"eos_token": "<|im_end|>"}
    if llama:
        pattern = pattern.replace(r"|\p{N}|", r"|\p{N}{1,3}|")
        ends = {"bos_token": "<|begin_of_text|>", "eos_token": "<|eot_id|>"}
        bos = ends["bos_token"]
        opening = processors.TemplateProcessing(
            f"{bos} $A", special_tokens=[(bos, ids[bos])]
        )
        inner.post_processor = processors.Sequence([processors.ByteLevel(), opening])
    else:
        inner.normalizer = normalizers.NFC()
    inner.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(tokenizers.Regex(pattern), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    inner.decoder = decoders.ByteLevel()
    inner.add_special_tokens([t for t, k in zip(tokens, kinds, strict=True) if k == 3])
    wrap: Any = transformers.PreTrainedTokenizerFast
    return wrap(tokenizer_object=inner, **ends)


def check_token_ids(checks: Checks, folder: Path, name: str, tokenizer: Any) -> None:
    def encode(model: Path, inputs: list[str]) -> Any:
        output = run(folder / "tokenize", model, stdin=json.dumps(inputs)).stdout
        return json.loads(output)

    file = test_file(f"ggml-vocab-{name}.gguf")
    cases = Path(f"{file}.inp").read_bytes().decode()
    inputs = cases.split("\n__ggml_vocab_test__\n")[:-1]
    opening = tokenizer("").input_ids
    lines = Path(f"{file}.out").read_text().splitlines()
    want = [opening + [int(word) for word in line.split()] for line in lines]
    checks.expect(
        encode(file, inputs) == want, f"{name}: llama.cpp's {len(want)} texts"
    )

    inputs = texts.AWKWARD + texts.mixtures(5000)
    tokenizer.save_pretrained(folder / name)
    for model in file, folder / name:
        pairs = zip(encode(model, inputs), tokenizer(inputs).input_ids, strict=True)
        wrong = [text for text, (a, b) in zip(inputs, pairs, strict=True) if a != b]
        checks.expect(not wrong, f"{model.name}: {len(inputs)} texts {wrong[:2] or ''}")


def generate(folder: Path, model: Path, *args: object) -> Any:
    """Return the prompt's ids, the generated ones and their logits, or the refusal."""
    trace = folder / "trace.safetensors"
    command = folder / "generate", "-model", model, "-cache", "f32", "-trace", trace
    if (result := run(*command, *args, PROMPT, may_fail=True)).returncode:
        return result.stderr
    with safe_open(trace, "pt") as file:
        ids = {key: json.loads(value) for key, value in file.metadata().items()}
        return ids["prompt"], ids["generated"], file.get_tensor("logits").clone()


def as_chat(tokenizer: Any) -> Any:
    turns = [{"role": "user", "content": PROMPT}]
    return tokenizer.apply_chat_template(turns, add_generation_prompt=True).input_ids


def penalize(window: int | None) -> Any:
    """Return transformers' repetition penalty, on only the latest tokens."""
    whole: Any = transformers.RepetitionPenaltyLogitsProcessor(PENALTY)
    return lambda ids, scores: whole(ids[:, -window:] if window else ids, scores)


def check_model(
    checks: Checks, folder: Path, kind: str, settings: dict[str, Any], tokenizer: Any
) -> None:
    torch.manual_seed(1)
    size = len(tokenizer)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=size, **SIZES, **settings
    )
    model: Any = transformers.AutoModelForCausalLM.from_config(config).eval()
    for name, weight in model.named_parameters():
        weight.normal_(float("norm" in name), 0.2)
    model.generation_config.repetition_penalty = PENALTY
    template = test_file(f"templates/{TEMPLATES[kind]}.jinja")
    tokenizer.chat_template = template.read_text()
    saved, converted = folder / "model", folder / "model.gguf"
    shutil.rmtree(saved, ignore_errors=True)
    model.save_pretrained(saved)
    tokenizer.save_pretrained(saved)
    gguf_files.convert(saved, converted, "f32")

    for stale in folder.glob("part-*.gguf"):
        stale.unlink()
    split = gguf_files.tool("llama-gguf-split")
    run(split, "--split-max-tensors", MAX_TENSORS, converted, folder / "part")
    first_part = min(folder.glob("part-00001-of-*.gguf"))

    for source in saved, converted, first_part:
        for flags, ids in (
            ([], as_chat(tokenizer)),
            (["-raw"], tokenizer(PROMPT).input_ids),
        ):
            window = None if source == saved else LLAMA_CPP_PENALTY_WINDOW
            want = model.generate(
                torch.tensor([ids]),
                max_new_tokens=TOKENS,
                repetition_penalty=1.0,
                logits_processor=[penalize(window)],
                output_logits=True,
                return_dict_in_generate=True,
            )
            name = f"{kind} {list(settings)} {source.name} {flags}"
            if isinstance(got := generate(folder, source, "-n", TOKENS, *flags), str):
                checks.expect(False, f"{name}: {got}")
                continue
            error = (got[2] - torch.cat(want.logits)).abs().max().item()
            same = got[0] + got[1] == want.sequences[0].tolist()
            checks.expect(
                same and error < MAX_LOGIT_ERROR, f"{name}: off by {error:.0e}"
            )


def check_templates(checks: Checks, folder: Path, tokenizer: Any) -> None:
    """Each must give the prompt of transformers, or be refused."""
    outcomes: dict[str, list[str]] = {"right": [], "refused": [], "wrong": []}
    for path in sorted(test_file("templates").glob("*.jinja")):
        shutil.copy(path, folder / "model" / "chat_template.jinja")
        tokenizer.chat_template = path.read_text()
        try:
            want = as_chat(tokenizer)
        except Exception:  # noqa: BLE001, S112 - it needs more than one turn of text
            continue
        got = generate(folder, folder / "model", "-n", 1)
        outcome = "right" if got[0] == want else "wrong"
        outcomes["refused" if isinstance(got, str) else outcome].append(path.stem)
    right = outcomes.pop("right")
    checks.expect(
        not outcomes["wrong"], f"{len(right)} chat templates right, {outcomes}"
    )


def main() -> None:
    checks = Checks()
    made = {name: make_tokenizer(name) for name in set(VOCABULARIES.values())}
    programs = built("./generate", "../infer/internal/cmd/tokenize")
    with programs as folder, torch.no_grad():
        for name, tokenizer in made.items():
            check_token_ids(checks, folder, name, tokenizer)
        for kind, settings in MODELS:
            check_model(checks, folder, kind, settings, made[VOCABULARIES[kind]])
        check_templates(checks, folder, made["qwen2"])
    checks.exit()


if __name__ == "__main__":
    main()
