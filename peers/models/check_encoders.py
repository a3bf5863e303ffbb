"""Check infer's Embedder and Reranker against sentence-transformers, on real models."""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

import encoder
import gguf_files
import numpy as np
import texts
import torch
from common import BERT, MPNET, MULTILINGUAL, RERANKER, Checks, built
from huggingface_hub import snapshot_download
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense

MAX_ERROR = 1e-4
MIN_COSINES = {"q8_0": 0.99, "q4_0": 0.8}  # Only a fault gives less.
SMALL_MODERN = "ibm-granite/granite-embedding-small-english-r2"
EMBEDDERS = [
    BERT,
    MPNET,
    MULTILINGUAL,
    "intfloat/e5-small-v2",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "nomic-ai/modernbert-embed-base",
    SMALL_MODERN,
]
GGUF, LONGEST = "gguf", "longest"  # stand for SMALL_MODERN as a file, and at its limit
SETTINGS = "settings"  # stands for BERT, saved again with each of CHANGES

LONG = " ".join(texts.sentences(40))  # past the limit of all but ModernBERT
TEXTS = [*texts.AWKWARD, *texts.sentences(12), "a <s> <pad> <mask> b</s>", LONG]
FEW = [*texts.sentences(4), "The Café 中文 opens", LONG]
POOLING, OUTER = "1_Pooling/config.json", "config_sentence_transformers.json"
MODES = ["cls", "max", "lasttoken", "mean_sqrt_len_tokens", "weightedmean"]

# A file, what changes in it, and what the refusal must name if there is one.
CHANGES: list[tuple[str, dict[str, Any], str]] = [
    (POOLING, {}, ""),
    (POOLING, {"pooling_mode": "cls"}, ""),
    (POOLING, {"pooling_mode": MODES}, ""),
    (OUTER, {"prompts": {"query": "query: ", "document": "passage: "}}, ""),
    (OUTER, {"truncate_dim": 64}, ""),
    ("sentence_bert_config.json", {"max_seq_length": 9}, ""),
    ("tokenizer_config.json", {"model_max_length": 9, "truncation_side": "left"}, ""),
    ("tokenizer_config.json", {"do_lower_case": False}, ""),
    ("tokenizer_config.json", {"strip_accents": False}, ""),
    ("tokenizer_config.json", {"tokenize_chinese_chars": False}, ""),
    ("config.json", {"is_decoder": True}, "is_decoder"),
    ("config.json", {"num_hidden_layers": 5}, "encoder.layer.5"),
]


def expect_near(checks: Checks, name: str, got: Any, want: Any) -> None:
    errors = np.abs(np.array(got) - want).reshape(len(want), -1).max(axis=1)
    what = f"{name}: within {errors.max():.1e}; the worst is number {errors.argmax()}"
    checks.expect(errors.max() <= MAX_ERROR, what)


def in_float32(model: str) -> Any:
    return SentenceTransformer(model, model_kwargs={"dtype": torch.float32})


def check_embedder(
    checks: Checks, program: Path, model: str, name: str, inputs: list[str]
) -> Any:
    """Return Python's vectors."""
    with encoder.Encoder(program, model) as hilo:
        got = hilo.ask("documents", inputs)["Vectors"]
        got += hilo.ask("queries", inputs[:2])["Vectors"]
    python = in_float32(model)
    want = python.encode_document(inputs, batch_size=2)
    expect_near(checks, name, got, np.vstack([want, python.encode_query(inputs[:2])]))
    return want


def check_quantized(checks: Checks, program: Path, model: str, want: Any) -> None:
    for weights, least in MIN_COSINES.items():
        with encoder.Encoder(program, "-weights", weights, model) as hilo:
            got = torch.tensor(hilo.ask("documents", TEXTS)["Vectors"])
        cosines = torch.cosine_similarity(got, torch.tensor(want))
        what = (
            f"cosines of {cosines.min():.4f} at least, {cosines.mean():.4f} on average"
        )
        checks.expect(cosines.min().item() >= least, f"{model} as {weights}: {what}")


def check_gguf(checks: Checks, program: Path) -> None:
    """Convert a real ModernBERT with llama.cpp's own converter."""
    folder = snapshot_download(SMALL_MODERN, allow_patterns=["*.json", "*.safetensors"])
    want = in_float32(SMALL_MODERN).encode(
        TEXTS, batch_size=2, normalize_embeddings=True
    )
    for dtype in "bf16", "q8_0":
        file = program.parent / f"{dtype}.gguf"
        gguf_files.convert(folder, file, dtype)
        with encoder.Encoder(program, file) as hilo:
            got = np.array(hilo.ask("documents", TEXTS)["Vectors"])
        if dtype == "bf16":
            expect_near(checks, file.name, got, want)
        else:
            least = (got * want).sum(axis=1).min()
            what = f"{file.name}: cosines of {least:.4f} at least"
            checks.expect(least >= MIN_COSINES[dtype], what)


def check_longest(checks: Checks, program: Path) -> None:
    """A text past ModernBERT's 8,192 tokens."""
    text = " ".join(texts.sentences(600))
    with encoder.Encoder(program, SMALL_MODERN) as hilo:
        got = hilo.ask("documents", [text])["Vectors"]
        peak = hilo.peak_memory() >> 20
    want = in_float32(SMALL_MODERN).encode_document([text])
    expect_near(checks, f"8,192 tokens, in {peak} MiB", got, want)


def check_reranker(checks: Checks, program: Path) -> None:
    python = CrossEncoder(RERANKER)
    with encoder.Encoder(program, "-rerank", RERANKER) as hilo:
        for query, documents in (TEXTS[-3], TEXTS), (LONG[:-50], FEW), ("", FEW):
            got = hilo.ask("scores", documents, Query=query)["Scores"]
            want = python.predict([(query, text) for text in documents], batch_size=2)
            expect_near(checks, f"{RERANKER}, {query[:20]!r}", got, want)


def check_settings(checks: Checks, program: Path) -> None:
    plain, changed = program.parent / "plain", program.parent / "changed"
    model = SentenceTransformer(BERT)
    model.save(str(plain))
    for file, change, refusal in CHANGES:
        shutil.copytree(plain, changed, dirs_exist_ok=True)
        settings = json.loads((changed / file).read_text())
        (changed / file).write_text(json.dumps(settings | change))
        try:
            check_embedder(checks, program, str(changed), str(change), FEW)
            if refusal:
                checks.expect(False, f"{change} should be refused")
        except encoder.Refused as message:
            checks.expect(bool(refusal) and refusal in str(message), str(message))
    model.append(Dense(384, 16))
    model.save(str(changed))
    check_embedder(checks, program, str(changed), "a Dense module", FEW)


def main() -> None:
    everything = [*EMBEDDERS, RERANKER, SETTINGS, GGUF, LONGEST]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", nargs="*", default=everything, help=f"of {everything}"
    )
    checks = Checks()
    with built(encoder.PACKAGE) as folder:
        program = folder / "encode"
        for model in parser.parse_args().models:
            if model == RERANKER:
                check_reranker(checks, program)
            elif model == GGUF:
                check_gguf(checks, program)
            elif model == LONGEST:
                check_longest(checks, program)
            elif model == SETTINGS:
                check_settings(checks, program)
            else:
                want = check_embedder(checks, program, model, model, TEXTS)
                if model in [*EMBEDDERS[:3], SMALL_MODERN]:
                    check_quantized(checks, program, model, want)
    checks.exit()


if __name__ == "__main__":
    main()
