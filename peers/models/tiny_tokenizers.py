"""Tiny tokenizers that between them use every step that infer/tokenizer has.

Run this to record infer/tokenizer/testdata/recorded.json, with Python's ids.
"""

import base64
import io
import json
import tempfile
from pathlib import Path
from typing import Any

import sentencepiece
import tokenizers
from sentencepiece import sentencepiece_model_pb2
from tokenizing import ROOT

RECORDED = ROOT / "infer/tokenizer/testdata/recorded.json"

# ruff: noqa: RUF001
TEXTS = [
    "",
    " The cat's  café, then 12345 hats!\n\n",
    "the<e> hat <e>> x<l> <r> \tat<w> <w> a<w>b HAT",
    "ÉTÉ İ e\u0301 ﬁ Ａ\u0301 中文😀\u00a0a\u200bb\x01 ▁at-- ㋿a\u061da\u08d4 that ",
    "at's\r\n 'S  $1.5 \u0301" + "\u0323\u0301" * 16,
]
PAIR, PAIR_LIMITS = ("the cat then the hat", "that hat at the"), (0, 7, 8, 13)

# Each merge spells a token, in the alphabet of a model.
MERGES = "t h|th e|a t|_ t|_ th|_ the|c at|_ cat|h at|_ hat|_ _|1 2|12 3|e n|' s"
LETTERS = "_acefhinstxS'-,.!$12345é中"
SPECIALS = ["<unk>", "<s>", "</s>"]


def numbered(tokens: list[str]) -> dict[str, int]:
    return {token: i for i, token in enumerate(dict.fromkeys(SPECIALS + tokens))}


def bpe(space: str, alphabet: list[str], **options: Any) -> dict[str, Any]:
    merges = [m.replace("_", space).split(" ") for m in MERGES.split("|")]
    vocab = numbered(alphabet + ["".join(m) for m in merges] + [space + "that"])
    return {"type": "BPE", "vocab": vocab, "merges": merges, **options}


def models() -> dict[str, dict[str, Any]]:
    letters = list(LETTERS.replace("_", "▁"))
    some_bytes = [f"<0x{b:02X}>" for b in dict.fromkeys("😀É\n".encode())]
    fallback = {"byte_fallback": True, "unk_token": "<unk>"}
    pieces = list(bpe("▁", letters + some_bytes)["vocab"])
    scored = [[p, -1 - i * 7 % 11 / 4] for i, p in enumerate(pieces)]
    inner = [f"##{c}" for c in letters] + ["##at", "##he"]
    affixed = [a + c + b for c in "thea" for a in ("", "##") for b in ("", "</w>")]
    every_byte = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    return {
        "bytes": bpe("Ġ", every_byte),
        "whole words": bpe("Ġ", every_byte, ignore_merges=True),
        "letters": bpe("▁", [*letters, " "], unk_token="<unk>"),
        "fallback": bpe("▁", letters + some_bytes, fuse_unk=True, **fallback),
        "affixes": {
            "type": "BPE",
            "vocab": numbered([*affixed, "th", "the</w>", "##at</w>"]),
            "merges": ["t ##h", "th ##e</w>", "##a ##t</w>"],
            "continuing_subword_prefix": "##",
            "end_of_word_suffix": "</w>",
        },
        "unigram": {"type": "Unigram", "vocab": scored, "unk_id": 0},
        "unigram bytes": {"type": "Unigram", "vocab": scored, "unk_id": 0, **fallback},
        "wordpiece": {
            "type": "WordPiece",
            "vocab": numbered(letters + inner + ["the", "cat", "cafe", "T", "É"]),
            "unk_token": "<unk>",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 4,
        },
    }


def character_map() -> str:
    """Have SentencePiece compile a few rules."""
    rules = "FB01\t66 69\nFF21\t61\n65 301\tE9\nA0\t20\nA\t20\n1\t\nD A\t78\n"
    model = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "rules").write_text(rules)
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(["a b"]),
            model_writer=model,
            vocab_size=6,
            normalization_rule_tsv=f"{folder}/rules",
            minloglevel=2,
        )
    proto = sentencepiece_model_pb2.ModelProto.FromString(model.getvalue())
    return base64.b64encode(proto.normalizer_spec.precompiled_charsmap).decode()


def step(kind: str, **options: Any) -> dict[str, Any]:
    return {"type": kind, **options}


def split(pattern: str, behavior: str, invert: bool = False) -> dict[str, Any]:
    return step("Split", pattern={"Regex": pattern}, behavior=behavior, invert=invert)


def byte_level(prefix: bool = False, regex: bool = True) -> dict[str, Any]:
    return step(
        "ByteLevel", add_prefix_space=prefix, use_regex=regex, trim_offsets=True
    )


def metaspace(scheme: str, splits: bool = True) -> dict[str, Any]:
    return step("Metaspace", replacement="▁", prepend_scheme=scheme, split=splits)


def in_turn(*steps: dict[str, Any]) -> dict[str, Any]:
    return step("Sequence", pretokenizers=steps)


def bert(clean: bool, accents: bool | None, lower: bool) -> dict[str, Any]:
    options = {"clean_text": clean, "handle_chinese_chars": clean, "lowercase": lower}
    return step("BertNormalizer", strip_accents=accents, **options)


def added_tokens() -> list[dict[str, Any]]:
    off = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    options = {"<l>": "lstrip", "<r>": "rstrip", "<w>": "single_word"}
    options |= {"<e>": "special", "<e>>": "special", "Hat": "normalized"}
    return [
        {"id": 0, "content": content, "special": False, **off, option: True}
        for content, option in options.items()
    ]


def template() -> dict[str, Any]:
    made: Any = tokenizers.processors.TemplateProcessing(
        "<s> <s> $A </s>",
        "$B:2 </s>:1 $A:0",
        special_tokens=[("<s>", 1), ("</s>", 2)],
    )
    return dict(json.loads(made.__getstate__()))


def cases() -> list[tuple[str, dict[str, Any]]]:
    """Return the name of a model, and the rest of a tokenizer.json."""
    llama3 = (
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
        r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )
    patterns = llama3, llama3.replace("{1,3}", ""), r"\p{Lu}?\p{Ll}+|\s+(?!\S)|\d$"
    byte_steps = [
        byte_level(),
        byte_level(prefix=True),
        in_turn(step("Digits", individual_digits=True), byte_level()),
        *(in_turn(split(p, "Isolated"), byte_level(regex=False)) for p in patterns),
    ]
    behaviors = "Removed Isolated MergedWithPrevious MergedWithNext Contiguous"
    letter_steps = [
        *(split("[ht ]", b, i) for b in behaviors.split() for i in (False, True)),
        split("a*", "Isolated"),
        step("Split", pattern={"String": "h"}, behavior="Isolated", invert=False),
        step("CharDelimiterSplit", delimiter="a"),
        step("Digits", individual_digits=False),
        *(in_turn(step(s), metaspace("always")) for s in ("Whitespace", "Punctuation")),
    ]
    to_sign = step("Replace", pattern={"String": " "}, content="▁")
    normalizers = [
        *map(step, ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents"]),
        step("Strip", strip_left=True, strip_right=True),
        step("Replace", pattern={"Regex": " {2,}|x+"}, content="-"),
        step("Precompiled", precompiled_charsmap=character_map()),
        bert(True, None, True),
        bert(False, True, False),
        bert(True, False, True),
    ]
    from_sign = step("Replace", pattern={"String": "▁"}, content=" ")
    strip = step("Strip", content=" ", start=1, stop=0)
    llama2 = {
        "normalizer": step(
            "Sequence", normalizers=[step("Prepend", prepend="▁"), to_sign]
        ),
        "decoder": step(
            "Sequence", decoders=[from_sign, step("ByteFallback"), step("Fuse"), strip]
        ),
    }
    as_bytes = {"pre_tokenizer": byte_level(), "decoder": byte_level()}
    as_bert = {
        "normalizer": bert(True, None, True),
        "pre_tokenizer": step("BertPreTokenizer"),
        "decoder": step("WordPiece", prefix="##", cleanup=True),
    }
    ends = {"cls": ["<s>", 1], "sep": ["</s>", 2]}
    frames = [
        step("BertProcessing", **ends),
        step("RobertaProcessing", trim_offsets=True, add_prefix_space=False, **ends),
        step("Sequence", processors=[byte_level(), template()]),
    ]
    signs = [metaspace("always"), metaspace("first", False), metaspace("never")]
    left = {"direction": "Left", "max_length": 3, "strategy": "LongestFirst"}
    return [
        *(("bytes", as_bytes | {"pre_tokenizer": p}) for p in byte_steps),
        *(("bytes", as_bytes | {"normalizer": n}) for n in normalizers),
        *(("letters", {"pre_tokenizer": p}) for p in letter_steps),
        *(("unigram", {"pre_tokenizer": p, "decoder": p}) for p in signs),
        *(("wordpiece", as_bert | {"post_processor": p}) for p in frames),
        ("wordpiece", as_bert | {"truncation": left | {"stride": 0}}),
        ("whole words", as_bytes),
        ("fallback", llama2),
        ("unigram bytes", llama2),
        ("affixes", {"pre_tokenizer": step("WhitespaceSplit")}),
    ]


def whole_files() -> list[dict[str, Any]]:
    by_name = models()
    return [
        {"model": by_name[name], "added_tokens": added_tokens(), **rest}
        for name, rest in cases()
    ]


def encode_pair(tokenizer: Any, pair: tuple[str, str], limit: int, side: str) -> Any:
    if limit:
        tokenizer.enable_truncation(limit, direction=side)
    encoding = tokenizer.encode(*pair)
    tokenizer.no_truncation()
    return [encoding.ids, encoding.type_ids]


def record() -> None:
    def compact(value: Any) -> str:
        return json.dumps(value, separators=(",", ":"))

    lines = []
    for (name, rest), file in zip(cases(), whole_files(), strict=True):
        tokenizer: Any = tokenizers.Tokenizer.from_str(json.dumps(file))
        tokenizer.no_truncation()
        ids = [tokenizer.encode(text).ids for text in TEXTS]
        case = {"model": name, "rest": rest, "ids": ids}
        if ("decoder" in rest and "normalizer" not in rest) or name != "bytes":
            case["decoded"] = tokenizer.decode(ids[1], skip_special_tokens=False)
        if name == "wordpiece":
            side = "left" if "truncation" in rest else "right"
            case["pairs"] = [encode_pair(tokenizer, PAIR, n, side) for n in PAIR_LIMITS]
        lines.append(compact(case))
    shared: dict[str, Any] = {"texts": TEXTS, "pair": PAIR, "limits": PAIR_LIMITS}
    shared |= {"added": added_tokens(), "models": models()}
    start = "".join(f'"{key}": {compact(value)},\n' for key, value in shared.items())
    RECORDED.write_text("{\n" + start + '"cases": [\n' + ",\n".join(lines) + "\n]}\n")


if __name__ == "__main__":
    record()
