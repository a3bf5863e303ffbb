"""What the tokenizer's scripts share: its test program, real models, and texts."""

import json
import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import texts
from common import run
from huggingface_hub import snapshot_download

ROOT = Path(__file__).resolve().parents[2]
MODELS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "ibm-granite/granite-3.1-1b-a400m-instruct",
]

# ruff: noqa: RUF001
MULTILINGUAL = [
    "Der Fluss trägt im Frühling größere Mengen Wasser durch die Städte.",
    "L'été dernier, nous avons mangé des œufs à Saint-Étienne.",
    "Весной река несёт через город гораздо больше воды, чем зимой.",
    "Την άνοιξη το ποτάμι φέρνει περισσότερο νερό στην πόλη.",
    "春天的时候，河水会流过整个城市，带来许多泥沙。",
    "春になると、川は街の中をゆっくりと流れていきます。ﾊﾟﾝとｺｰﾋｰ。",
    "봄이 되면 강물이 도시를 가로질러 천천히 흐릅니다.",
    "वसंत में नदी शहर से होकर बहुत अधिक पानी ले जाती है।",
    "في الربيع يحمل النهر مياهاً أكثر عبر المدينة.",
    "ในฤดูใบไม้ผลิแม่น้ำไหลผ่านเมืองอย่างช้าๆ",
    "Vào mùa xuân, dòng sông chảy chậm qua thành phố.",
]
HARD = [
    "<s> a</s> <mask> b<mask>c  <unk><pad> ＜/s＞ <S>",
    "▁a ▁▁b▁ ▁",
    "I'ſ 'Ll ㍿ ﷺ ｶﾞ ①\u0301 A\u0301\u0301 \u1100\u1161\u11a8 \r\n\r \u0600a",
    "z" + "\u0301\u0323\u0316" * 15 + " a\u0f73\U0001d16d\U0001d165",
]


def awkward_texts(count: int) -> list[str]:
    """Return whole texts, and seeded splices of them."""
    whole = texts.AWKWARD + MULTILINGUAL + HARD
    draw, pool = random.Random(3), "".join(texts.AWKWARD[:-1] + MULTILINGUAL + HARD)

    def piece() -> str:
        start = draw.randrange(len(pool))
        return pool[start : start + draw.randint(1, 14)]

    return whole + ["".join(piece() for _ in range(6)) for _ in range(count)]


def files_of(model: str) -> Path:
    names = ["tokenizer*.json", "*tokens*.json", "config.json", "chat_template.jinja"]
    return Path(snapshot_download(model, allow_patterns=names))


class Tokenize:
    """infer/internal/cmd/tokenize, and a scratch folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __call__(self, model: Path, items: Any, mode: str, limit: int = 0) -> Any:
        command = self.folder / "tokenize", "-mode", mode, "-limit", limit, model
        return json.loads(run(*command, stdin=json.dumps(items)).stdout)


@contextmanager
def built_tokenize() -> Iterator[Tokenize]:
    with tempfile.TemporaryDirectory() as folder:
        run("go", "build", "-C", ROOT, "-o", folder, "./infer/internal/cmd/tokenize")
        yield Tokenize(Path(folder))
