"""Folders in the forms of Llama 2, Mistral, Gemma 3 and Qwen3.5.

Those models are gated, or large. The vocabularies here are the real ones in llama.cpp's
source package. Gemma 3's is made from Gemma 4's, which differs in its control tokens.
"""

import json
import struct
import sys
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import gguf_files
import tokenizers
from common import run
from sentencepiece import sentencepiece_model_pb2
from tiny_tokenizers import byte_level, in_turn, metaspace, split, step

NORMAL, UNKNOWN, CONTROL, USER, UNUSED, BYTE = range(1, 7)
Json = dict[str, Any]


@cache
def vocabulary(name: str) -> Json:
    """Read a test file's settings. The gguf package takes minutes for a large one."""
    data = (gguf_files.source() / f"models/ggml-vocab-{name}.gguf").read_bytes()
    at = 16

    def read(kind: int) -> Any:
        nonlocal at
        if kind == 8:
            size = read(10)
            at += size
            return data[at - size : at].decode()
        if kind == 9:
            item = read(4)
            return [read(item) for _ in range(read(10))]
        code = "<" + "BbHhIif?__Qqd"[kind]
        at += struct.calcsize(code)
        return struct.unpack_from(code, data, at - struct.calcsize(code))[0]

    pairs = [(read(8), read(read(4))) for _ in range(read(10))]
    return {key.removeprefix("tokenizer.ggml."): value for key, value in pairs}


def piece_file(tokens: list[str], kinds: list[int], scores: Any, prefix: bool) -> bytes:
    proto: Any = sentencepiece_model_pb2.ModelProto()
    for token, kind, score in zip(tokens, kinds, scores, strict=True):
        proto.pieces.add(piece=token, type=kind, score=score)
    proto.trainer_spec.model_type, proto.trainer_spec.byte_fallback = 2, True
    proto.normalizer_spec.add_dummy_prefix = prefix
    proto.normalizer_spec.remove_extra_whitespaces = False
    return bytes(proto.SerializeToString())


def added(number: int, token: str, special: bool) -> Json:
    off = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    return {"id": number, "content": token, "special": special, **off}


def by_id(tokens: list[Json]) -> Json:
    return {str(t["id"]): {k: v for k, v in t.items() if k != "id"} for t in tokens}


def bpe(tokens: list[str], merges: Any, **options: Any) -> Json:
    ids = {token: i for i, token in enumerate(tokens)}
    return {"type": "BPE", "vocab": ids, "merges": merges, **options}


def opening(token: str, number: int) -> Json:
    made: Any = tokenizers.processors.TemplateProcessing(
        f"{token} $A", f"{token} $A {token}:1 $B:1", [(token, number)]
    )
    return dict(json.loads(made.__getstate__()))


FALLBACK = {"unk_token": "<unk>", "fuse_unk": True, "byte_fallback": True}
TO_SIGN = step("Replace", pattern={"String": " "}, content="▁")
FROM_SIGN = step("Replace", pattern={"String": "▁"}, content=" ")
DECODERS = [FROM_SIGN, step("ByteFallback"), step("Fuse")]


def llama_forms() -> dict[str, Json]:
    v = vocabulary("llama-spm")
    tokens, known = v["tokens"], set(v["tokens"])
    best_first = sorted(range(259, len(tokens)), key=lambda i: -v["scores"][i])
    cuts = [(tokens[i][:n], tokens[i][n:]) for i in best_first for n in range(1, 16)]
    merges = [f"{a} {b}" for a, b in cuts if a in known and b in known]
    special = [added(i, token, True) for i, token in enumerate(tokens[:3])]
    strip = step("Strip", content=" ", start=1, stop=0)
    file = {
        "model": bpe(tokens, merges, **FALLBACK),
        "added_tokens": special,
        "post_processor": opening("<s>", 1),
        "decoder": step("Sequence", decoders=[*DECODERS, strip]),
    }
    prepend = step("Sequence", normalizers=[step("Prepend", prepend="▁"), TO_SIGN])
    older = {"tokenizer.json": file | {"normalizer": prepend}}
    newer = {"tokenizer.json": file | {"pre_tokenizer": metaspace("first", False)}}
    pieces = {"tokenizer.model": piece_file(tokens, v["token_type"], v["scores"], True)}
    settings = {
        "tokenizer_class": "LlamaTokenizer",
        "add_bos_token": True,
        "added_tokens_decoder": by_id(special),
        "clean_up_tokenization_spaces": False,
    } | {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
    forms = {}
    for kind, legacy in product(["llama", "mistral"], [False, True]):
        config = {"model_type": kind, "architectures": [f"{kind.title()}ForCausalLM"]}
        shared = {
            "config.json": config | {"vocab_size": len(tokens)},
            "tokenizer_config.json": settings | {"legacy": legacy},
        }
        name = f"{kind}-legacy" if legacy else kind
        forms[name] = shared | pieces | (older if legacy or kind == "llama" else newer)
        forms[f"{name}-pieces"] = shared | pieces
    return forms


def gemma_forms() -> dict[str, Json]:
    v = vocabulary("gemma-4")
    tokens = v["tokens"].copy()
    tokens[105:107] = "<start_of_turn>", "<end_of_turn>"
    tokens[50] = "<unused44b>"  # Gemma 4's <|tool_response>
    first_byte, tab = tokens.index("<0x00>"), tokens.index("\t")
    kinds = [CONTROL] * 3 + [UNKNOWN] + [USER] * (first_byte - 4) + [BYTE] * 256
    kinds += [NORMAL] * (tab - len(kinds)) + [USER] * (len(tokens) - tab)
    scores = [-i if kind == NORMAL else 0 for i, kind in enumerate(kinds)]
    listed = [
        added(i, tokens[i], i < 4 or i in (105, 106))
        for i, kind in enumerate(kinds)
        if kind not in (NORMAL, BYTE)
    ] + [added(len(tokens), "<image_soft_token>", True)]
    file = {
        "model": bpe(tokens, [merge.split(" ") for merge in v["merges"]], **FALLBACK),
        "added_tokens": listed,
        "normalizer": TO_SIGN,
        "pre_tokenizer": split(" ", "MergedWithPrevious")
        | {"pattern": {"String": " "}},
        "post_processor": opening("<bos>", 2),
        "decoder": step("Sequence", decoders=DECODERS),
    }
    settings = {
        "tokenizer_class": "GemmaTokenizer",
        "add_bos_token": True,
        "added_tokens_decoder": by_id(listed),
        "extra_special_tokens": {"image_token": "<image_soft_token>"},
    } | {f"{name}_token": f"<{name}>" for name in ("bos", "eos", "unk", "pad")}
    config = {"model_type": "gemma3_text", "architectures": ["Gemma3ForCausalLM"]}
    pieces = {
        "config.json": config | {"vocab_size": len(tokens)},
        "tokenizer_config.json": settings,
        "tokenizer.model": piece_file(tokens, kinds, scores, False),
    }
    return {"gemma3": pieces | {"tokenizer.json": file}, "gemma3-pieces": pieces}


def qwen_forms() -> dict[str, Json]:
    # Here, since importing transformers takes seconds.
    from transformers.models.qwen3_5.tokenization_qwen3_5 import PRETOKENIZE_REGEX

    v = vocabulary("qwen35")
    kinds = v["token_type"]
    listed = [
        added(i, v["tokens"][i], kind == CONTROL)
        for i, kind in enumerate(kinds)
        if kind in (CONTROL, USER)
    ]
    file = {
        "model": bpe(v["tokens"][: kinds.count(NORMAL)], v["merges"]),
        "added_tokens": listed,
        "normalizer": step("NFC"),
        "decoder": byte_level(),
    }
    settings = {
        "tokenizer_class": "Qwen2Tokenizer",
        "added_tokens_decoder": by_id(listed),
        "eos_token": "<|im_end|>",
        "pretokenize_regex": PRETOKENIZE_REGEX,
    }
    # Saving it again with Qwen2's class leaves Qwen2's pattern in tokenizer.json.
    older = PRETOKENIZE_REGEX.replace(r"[\p{L}\p{M}]", r"\p{L}").replace(r"\p{M}", "")
    forms = {}
    for name, regex in ("qwen3.5", PRETOKENIZE_REGEX), ("qwen3.5-resaved", older):
        steps = in_turn(split(regex, "Isolated"), byte_level(regex=False))
        forms[name] = {
            "config.json": {"model_type": "qwen3_5"},
            "tokenizer_config.json": settings,
            "tokenizer.json": file | {"pre_tokenizer": steps},
        }
    return forms


@cache
def folders() -> dict[str, Path]:
    """Return the folders by their names. They are kept beside the GGUF files."""
    root = gguf_files.folder() / "vocabularies"
    if not root.exists():
        partial = root.with_suffix(".partial")
        for name, files in (llama_forms() | gemma_forms() | qwen_forms()).items():
            (partial / name).mkdir(parents=True, exist_ok=True)
            for file, content in files.items():
                if not isinstance(content, bytes):
                    content = json.dumps(content, indent=2, ensure_ascii=False).encode()
                (partial / name / file).write_bytes(content)
        partial.rename(root)
    return {folder.name: folder for folder in sorted(root.iterdir())}


def converted(name: str) -> Path:
    """Return a folder's vocabulary, as llama.cpp's converter writes it."""
    folder = folders()[name]
    target, script = folder / "vocabulary.gguf", "convert_hf_to_gguf.py"
    if not target.exists():
        command = sys.executable, gguf_files.source() / script, folder
        run(*command, "--vocab-only", "--outfile", target)
    return target
