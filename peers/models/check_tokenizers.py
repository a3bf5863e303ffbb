"""Check infer/tokenizer's ids against Python's tokenizers, transformers and llama.cpp.

Name checks to run only those: tiny, files, folders, gguf, families, converted and
characters.
"""

import json
import sys
import unicodedata
from itertools import product
from pathlib import Path
from typing import Any

import gguf_files
import llama_cpp
import tiny_tokenizers
import tokenizers
import transformers
import vocabularies
from common import Checks
from tokenizing import MODELS, Tokenize, awkward_texts, built_tokenize, files_of

TEXTS = awkward_texts(3000)
PAIRS = list(zip(TEXTS[:400], reversed(TEXTS), strict=False))
PAIR_LIMITS = 0, 31, 64
GGUF_VOCABULARIES = "gpt-2 llama-bpe qwen2 qwen35 refact starcoder llama-spm"

# Added tokens, and the spaces and texts around them.
MARKS = "<s>,</s>,<bos>,<end_of_turn>,<|im_end|>,<think>,<table>,\n\n,\t, ,  ,▁▁,a"
MARKED = TEXTS + ["".join(some) for some in product(MARKS.split(","), repeat=3)]
MARKED += [space * n + "a" for space in " \n" for n in range(70)]


def compare(checks: Checks, what: str, inputs: Any, got: Any, want: Any) -> None:
    triples = zip(inputs, got, want, strict=True)
    wrong = sorted((t for t in triples if t[1] != t[2]), key=lambda t: len(t[0]))
    example = f", {len(wrong)} wrong, such as {wrong[0]!a:.600}" if wrong else ""
    checks.expect(not wrong, f"{what}: {len(inputs)} inputs{example}")


def read(file: Path) -> Any:
    tokenizer: Any = tokenizers.Tokenizer.from_file(str(file))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def ids_of(tokenizer: Any, inputs: list[str]) -> list[list[int]]:
    return [tokenizer.encode(text).ids for text in inputs]


def check_tiny(checks: Checks, tokenize: Tokenize) -> None:
    file, pool = tokenize.folder / "tokenizer.json", "".join(tiny_tokenizers.TEXTS)
    inputs = [pool[i % 170 :][: i % 23] + text[:20] for i, text in enumerate(TEXTS)]
    for i, contents in enumerate(tiny_tokenizers.whole_files()):
        file.write_text(json.dumps(contents))
        got = tokenize(file, inputs, "encode")
        compare(checks, f"tiny tokenizer {i}", inputs, got, ids_of(read(file), inputs))


def check_files(checks: Checks, tokenize: Tokenize) -> None:
    """A tokenizer.json alone, against the tokenizers library."""
    for model in [*MODELS, "google-t5/t5-small"]:
        file = files_of(model) / "tokenizer.json"
        tokenizer = read(file)
        want = ids_of(tokenizer, TEXTS)
        compare(checks, f"{model} ids", TEXTS, tokenize(file, TEXTS, "encode"), want)
        decoded = tokenizer.decode_batch(want, skip_special_tokens=False)
        got = tokenize(file, want, "decode")
        compare(checks, f"{model} decoded", TEXTS, got, decoded)


def check_folders(checks: Checks, tokenize: Tokenize) -> None:
    """A model's folder, against transformers."""
    for model in MODELS:
        folder = files_of(model)
        # AutoTokenizer drops the step with which SmolLM2 was trained to split digits.
        plain = "SmolLM2" in model
        kind: Any = (
            transformers.TokenizersBackend if plain else transformers.AutoTokenizer
        )
        tokenizer = kind.from_pretrained(folder)
        got = tokenize(folder, TEXTS, "encode")
        compare(checks, f"{model} folder", TEXTS, got, tokenizer(TEXTS).input_ids)
        for limit in PAIR_LIMITS if not plain and "gpt2" not in model else ():
            want = []
            for pair in PAIRS:
                both = tokenizer([pair], truncation=limit > 0, max_length=limit or None)
                ids = both.input_ids[0]
                want.append([ids, both.get("token_type_ids", [[0] * len(ids)])[0]])
            got = tokenize(folder, PAIRS, "pair", limit)
            compare(checks, f"{model} pairs, limit {limit}", PAIRS, got, want)


def check_gguf(checks: Checks, tokenize: Tokenize) -> None:
    """llama.cpp's test vocabularies come with texts, and Python's ids of them."""
    for name in GGUF_VOCABULARIES.split():
        file = gguf_files.source() / f"models/ggml-vocab-{name}.gguf"
        cases = Path(f"{file}.inp").read_bytes().decode()
        inputs = cases.split("\n__ggml_vocab_test__\n")[:-1]
        lines = Path(f"{file}.out").read_text().splitlines()
        want = [[int(word) for word in line.split()] for line in lines]
        if name == "qwen35":  # Its ids were recorded without the model's NFC.
            kept = [
                i for i, t in enumerate(inputs) if unicodedata.is_normalized("NFC", t)
            ]
            inputs, want = [inputs[i] for i in kept], [want[i] for i in kept]
        compare(checks, file.name, inputs, tokenize(file, inputs, "plain"), want)
        ends = tokenize(file, [None], "ends")
        compare(checks, f"{file.name} end tokens", [name], ends, [llama_cpp_ends(file)])


def llama_cpp_ends(file: Path) -> list[int]:
    model: Any = llama_cpp.Llama(str(file), vocab_only=True, verbose=False)
    vocabulary = llama_cpp.llama_model_get_vocab(model.model)
    every = range(model.n_vocab())
    return [i for i in every if llama_cpp.llama_vocab_is_eog(vocabulary, i)]


def check_families(checks: Checks, tokenize: Tokenize) -> None:
    """Llama 2, Mistral, Gemma 3 and Qwen3.5 in each form, against transformers."""
    for name, folder in vocabularies.folders().items():
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder)
        want = tokenizer(MARKED).input_ids
        compare(checks, name, MARKED, tokenize(folder, MARKED, "encode"), want)
        got, decoded = tokenize(folder, want, "decode"), tokenizer.decode(want)
        compare(checks, f"{name}, decoded", MARKED, got, decoded)


def check_converted(checks: Checks, tokenize: Tokenize) -> None:
    """Their SentencePiece vocabularies through the converter, against llama.cpp."""
    for name in "llama", "mistral", "gemma3":
        file = vocabularies.converted(name)
        model: Any = llama_cpp.Llama(str(file), vocab_only=True, verbose=False)
        opening = model.tokenize(b"")
        want = [opening + model.tokenize(t.encode(), False, True) for t in MARKED]
        compare(
            checks, f"{name} as GGUF", MARKED, tokenize(file, MARKED, "encode"), want
        )
        # In Gemma 3, llama.cpp ends a text at HTML's </s> too.
        html = model.tokenize(b"</s>", False, True) if name == "gemma3" else []
        ends = [i for i in llama_cpp_ends(file) if i not in html]
        got = tokenize(file, [None], "ends")
        compare(checks, f"{name} as GGUF, end tokens", [name], got, [ends])


def check_characters(checks: Checks, tokenize: Tokenize) -> None:
    """Each character that this Python's Unicode has, between letters and by a mark."""
    every = map(chr, range(0x20000))
    known = [c for c in every if unicodedata.category(c) not in ("Cn", "Cs", "Co")]
    inputs = [f"a{c}b {c}\u0301\u0323" for c in known]
    files = {MODELS[i]: files_of(MODELS[i]) / "tokenizer.json" for i in (0, 2, 4, 8)}
    for contents in tiny_tokenizers.whole_files():
        kind = contents.get("normalizer", {}).get("type")
        if kind in ("NFC", "NFKD", "StripAccents", "Lowercase"):
            files[kind] = tokenize.folder / f"{kind}.json"
            files[kind].write_text(json.dumps(contents))
    for name, file in files.items():
        got, want = tokenize(file, inputs, "encode"), ids_of(read(file), inputs)
        compare(checks, f"{name} characters", inputs, got, want)


def main() -> None:
    every = [check_tiny, check_files, check_folders]
    every += [check_gguf, check_families, check_converted, check_characters]
    by_name = {check.__name__.removeprefix("check_"): check for check in every}
    checks = Checks()
    with built_tokenize() as tokenize:
        for name in sys.argv[1:] or by_name:
            by_name[name](checks, tokenize)
    checks.exit()


if __name__ == "__main__":
    main()
