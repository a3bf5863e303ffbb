"""Embed sentences from the comments in Go's source, and run peers/recall on them."""

import random
import re
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from common import BERT, EXAMPLES, run

COUNT, BATCH = 51_000, 64


def sentences() -> list[str]:
    """Return a seeded choice of distinct sentences of 6 to 25 plain words."""
    source = Path(run("go", "env", "GOROOT").stdout.strip()) / "src"
    found = set()
    for path in source.rglob("*.go"):
        if path.is_file() and "testdata" not in path.parts:
            text = path.read_text(encoding="utf-8")
            for comment in re.findall(r"(?m)(?:^\s*//.*\n)+", text):
                for sentence in " ".join(comment.replace("//", " ").split()).split(
                    ". "
                ):
                    if re.fullmatch(r"([A-Za-z'-]+,? ){5,24}[A-Za-z]+\.?", sentence):
                        found.add(sentence.rstrip("."))
    return random.Random(1).sample(sorted(found), COUNT)


def embed(texts: list[str]) -> torch.Tensor:
    model = transformers.AutoModel.from_pretrained(BERT, dtype=torch.float32)
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(BERT)
    vectors = torch.empty(len(texts), model.config.hidden_size)
    lengths = torch.tensor([len(ids) for ids in tokenizer(texts).input_ids])
    for rows in lengths.argsort().split(BATCH):
        batch = tokenizer([texts[i] for i in rows], padding=True, return_tensors="pt")
        states = model(**batch).last_hidden_state * batch.attention_mask[..., None]
        vectors[rows] = torch.nn.functional.normalize(states.sum(1))
    return vectors


def main() -> None:
    with tempfile.NamedTemporaryFile() as file, torch.inference_mode():
        vectors = embed(sentences())
        vectors.numpy().tofile(file.name)
        peers, dims = EXAMPLES.parent / "peers", vectors.shape[1]
        print(run("go", "run", "-C", peers, "./recall", file.name, dims).stdout)


if __name__ == "__main__":
    main()
