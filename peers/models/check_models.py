"""Check examples/generate and examples/search against transformers in float32."""

import json
import re
from pathlib import Path
from typing import Any

import texts
import torch
import transformers
from common import BERT, LLAMA, Checks, built, run
from huggingface_hub import hf_hub_download
from safetensors import safe_open

GREEDY_TOKENS = 64
MAX_LOGIT_ERROR = 1e-3
MIN_COSINE = 0.99999
MAX_SENTENCE_TOKENS = 256


def load_tokenizer(model: str) -> Any:
    # AutoTokenizer in transformers 5 drops the Digits step of SmolLM2's tokenizer.json,
    # and so splits "a  1" in a way that the model was not trained on.
    file = hf_hub_download(model, "tokenizer.json")
    from_file: Any = transformers.PreTrainedTokenizerFast
    return from_file(tokenizer_file=file)


def check_token_ids(checks: Checks, folder: Path, model: str) -> None:
    inputs = texts.AWKWARD + texts.mixtures(5000) + texts.sentences(100)
    got = json.loads(run(folder / "tokenize", model, stdin=json.dumps(inputs)).stdout)
    want = load_tokenizer(model)(inputs).input_ids
    wrong = [text for text, a, b in zip(inputs, got, want, strict=True) if a != b]
    checks.expect(not wrong, f"{model}: ids of {len(inputs)} texts {wrong[:3] or ''}")


def generate(folder: Path, *args: str) -> tuple[list[int], list[int], torch.Tensor]:
    """Return the prompt's ids, the generated ids, and the logits of each of those."""
    trace = folder / "trace.safetensors"
    run(folder / "generate", "-n", GREEDY_TOKENS, "-ignore-end", "-trace", trace, *args)
    with safe_open(trace, "pt") as file:
        ids = {key: json.loads(value) for key, value in file.metadata().items()}
        return ids["prompt"], ids["generated"], file.get_tensor("logits").clone()


def check_generate(checks: Checks, folder: Path) -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained(
        LLAMA, dtype=torch.float32
    )
    chat: Any = transformers.AutoTokenizer.from_pretrained(LLAMA)
    tokenizer = load_tokenizer(LLAMA)
    for prompt in texts.CHAT_PROMPTS + texts.RAW_PROMPTS:
        text, args = prompt, [prompt, "-raw"]
        if prompt in texts.CHAT_PROMPTS:
            turns = [{"role": "user", "content": prompt}]
            text = chat.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=True
            )
            args = [prompt]
        ids, tokens, logits = generate(folder, "-cache", "f32", *args)
        name = f"{prompt[:20]!r}:"
        checks.expect(ids == tokenizer(text).input_ids, f"{name} {len(ids)} prompt ids")

        # If each token is the likeliest after those before it, greedy decoding agrees.
        want = model(torch.tensor([ids + tokens[:-1]])).logits[0, -GREEDY_TOKENS:]
        error = (logits - want).abs().max().item()
        checks.expect(error <= MAX_LOGIT_ERROR, f"{name} logits within {error:.1e}")
        for cache, got in ("f32", tokens), ("f16", generate(folder, *args)[1]):
            checks.expect(
                got == want.argmax(-1).tolist(),
                f"{name} {len(got)} greedy tokens with an {cache} cache",
            )


def check_search(checks: Checks, folder: Path) -> None:
    refused = re.compile("[\0-\x08\ufffd]")  # the signs of another encoding
    lines = [" ".join(refused.sub("", text).split()) for text in texts.AWKWARD]
    lines = [line for line in lines if line] + texts.sentences(60)
    lines = [line for line in lines if len(line) < MAX_SENTENCE_TOKENS]  # read whole
    source, saved = folder / "lines.txt", folder / "vectors.safetensors"
    source.write_text("\n".join(lines), encoding="utf-8")
    printed = run(folder / "search", source, texts.CHAT_PROMPTS[0], "-save", saved)
    with safe_open(saved, "pt") as file:
        got = file.get_tensor("vectors").float()

    model = transformers.AutoModel.from_pretrained(BERT, dtype=torch.float32)
    tokenizer = load_tokenizer(BERT)

    def embed(text: str) -> Any:
        ids = tokenizer(text).input_ids
        return model(torch.tensor([ids])).last_hidden_state[0].mean(0).double()

    want = torch.stack([embed(line) for line in lines])
    worst = torch.cosine_similarity(got.double(), want).min().item()
    checks.expect(worst >= MIN_COSINE, f"{len(lines)} embeddings: cosine {worst:.8f}")

    scores = torch.cosine_similarity(want, embed(texts.CHAT_PROMPTS[0])[None])
    best = [int(row.split()[1].rstrip(":")) for row in printed.stdout.splitlines()]
    checks.expect(
        best == (scores.topk(5).indices + 1).tolist(), f"the best lines are {best}"
    )


def main() -> None:
    checks = Checks()
    programs = built("./generate", "./search", "../infer/internal/cmd/tokenize")
    with programs as folder, torch.inference_mode():
        check_token_ids(checks, folder, LLAMA)
        check_token_ids(checks, folder, BERT)
        check_search(checks, folder)
        check_generate(checks, folder)
    checks.exit()


if __name__ == "__main__":
    main()
