"""Check examples/search on models as sentence-transformers saves them today."""

import json
import shutil
from pathlib import Path
from typing import Any

import texts
import torch
from common import BERT, Checks, built, run
from safetensors.torch import load_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense

MIN_COSINE = 0.99999
LINES = [*texts.sentences(8), "The Café 中文 opens", " ".join(texts.sentences(30))]
OTHERS = "intfloat/e5-small-v2", "google-bert/bert-base-cased"
POOLING, OUTER = "1_Pooling/config.json", "config_sentence_transformers.json"
PROMPTS = {"prompts": {"query": "query: "}, "default_prompt_name": "query"}
MODES = "cls", "max", "lasttoken", "mean_sqrt_len_tokens"

# A file, what changes in it, and what the refusal must name if there is one.
CHANGES: list[tuple[str, dict[str, Any], str]] = [
    *((POOLING, {"pooling_mode": mode}, "") for mode in MODES),
    (POOLING, {"pooling_mode": ["cls", "mean"]}, "cls and mean"),
    (POOLING, {"pooling_mode": "weightedmean"}, "weightedmean"),
    (OUTER, PROMPTS, ""),
    (OUTER, {"truncate_dim": 64}, "truncate_dim"),
    ("sentence_bert_config.json", {"max_seq_length": 9}, ""),
    ("tokenizer_config.json", {"model_max_length": 9, "truncation_side": "left"}, ""),
    ("tokenizer_config.json", {"do_lower_case": False}, ""),
    ("tokenizer_config.json", {"strip_accents": False}, ""),
    ("tokenizer_config.json", {"tokenize_chinese_chars": False}, ""),
    ("config.json", {"is_decoder": True}, "is_decoder"),
    ("config.json", {"num_hidden_layers": 5}, "encoder.layer.5"),
]


def check(checks: Checks, folder: Path, model: str, name: str, refusal: str) -> None:
    source, saved = folder / "lines.txt", folder / "vectors.safetensors"
    source.write_text("\n".join(LINES), encoding="utf-8")
    command = folder / "search", source, "query", "-model", model, "-save", saved
    if (result := run(*command, may_fail=True)).returncode or refusal:
        named = bool(refusal and result.returncode) and refusal in result.stderr
        checks.expect(named, f"{name}: {result.stderr.strip()}")
        return
    want = SentenceTransformer(model).encode(LINES, convert_to_tensor=True).double()
    worst = torch.cosine_similarity(load_file(saved)["vectors"].double(), want).min()
    checks.expect(worst.item() >= MIN_COSINE, f"{name}: cosine {worst:.7f}")


def main() -> None:
    checks, model = Checks(), SentenceTransformer(BERT)
    with built("./search") as folder:
        plain, changed = folder / "plain", folder / "changed"
        model.save(str(plain))
        check(checks, folder, str(plain), "saved again", "")
        for file, change, refusal in CHANGES:
            shutil.copytree(plain, changed, dirs_exist_ok=True)
            settings = json.loads((changed / file).read_text())
            (changed / file).write_text(json.dumps(settings | change))
            check(checks, folder, str(changed), str(change), refusal)
        model.append(Dense(384, 16))
        model.save(str(changed))
        check(checks, folder, str(changed), "a Dense module", "Dense")
        for other in OTHERS:
            check(checks, folder, other, other, "")
    checks.exit()


if __name__ == "__main__":
    main()
