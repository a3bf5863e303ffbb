"""Write infer/testdata/encoders: tiny seeded models, and Python's results on them.

Each architecture is saved once, with a reranker's head. A case lays files over it.
"""

import json
import shutil
import string
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf_files
import torch
import transformers
from common import BERT, MPNET, MULTILINGUAL, RERANKER, ROOT, run
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense
from tokenizers.pre_tokenizers import ByteLevel
from tokenizers.processors import TemplateProcessing

OUT = ROOT / "infer" / "testdata" / "encoders"
WIDTH = 32
WORDS = ["red", "green", "blue", "sky", "grass", "is", "the"]
LETTERS = [*string.ascii_lowercase, *".,?:"]
QUERY = "is the sky blue?"
TEXTS = [
    "",
    "The grass is green.",
    "red <pad> [PAD] </s> [SEP] é 中",
    # Past every bucket of MPNet's bias, and past the models' limit.
    " ".join(WORDS[i * i % 11 % 7] for i in range(200)),
]
SPECIAL = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]

Files = dict[str, Any]


def numbered(tokens: list[str]) -> dict[str, int]:
    return {token: i for i, token in enumerate(dict.fromkeys(tokens))}


def make_tokenizer(kind: str) -> Any:
    library: Any = transformers
    pieces = WORDS + LETTERS + ["##" + letter for letter in LETTERS]
    if kind == "bert":
        special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
        return library.BertTokenizer(vocab=numbered(special + pieces))
    if kind == "mpnet":
        return library.MPNetTokenizer(vocab=numbered([*SPECIAL, "[UNK]", *pieces]))
    if kind.startswith("modernbert"):
        steps = make_tokenizer("roberta").backend_tokenizer
        steps.post_processor = TemplateProcessing(
            "<s> $A </s>", "<s> $A </s> $B </s>", [("<s>", 0), ("</s>", 2)]
        )
        names = {"cls_token": "<s>", "sep_token": "</s>", "pad_token": "<pad>"}
        return library.TokenizersBackend(tokenizer_object=steps, **names)
    if kind == "roberta":
        spaced = ["Ġ" + word for word in WORDS]
        steps = [(w[:i], w[i]) for w in spaced for i in range(1, len(w))]
        merges = list(dict.fromkeys(steps))
        tokens = SPECIAL + sorted(ByteLevel.alphabet()) + [a + b for a, b in merges]
        return library.RobertaTokenizer(vocab=numbered(tokens), merges=merges)
    scores = [(token, 0.0) for token in SPECIAL] + [("▁" + w, -2.0) for w in WORDS]
    scores += [(letter, -5.0) for letter in ["▁", *LETTERS]]
    return library.XLMRobertaTokenizer(vocab=scores)


def seed(model: torch.nn.Module) -> None:
    """Draw weights that are large enough to matter, and that Float16 holds exactly."""
    torch.manual_seed(1)
    for name, weights in model.named_parameters():
        values = torch.randint(-64, 64, weights.shape) / 256
        if name.lower().endswith("norm.weight"):
            values += 1
        weights.data = values * (8 if "relative" in name else 1)


MODERN = {
    "intermediate_size": 32,
    "local_attention": 16,
    "classifier_pooling": "mean",
    "global_rope_theta": 500.0,
    "local_rope_theta": 30.0,
    "pad_token_id": 1,
    **dict.fromkeys(["bos_token_id", "cls_token_id"], 0),
    **dict.fromkeys(["eos_token_id", "sep_token_id"], 2),
}
BIASES = ["norm_bias", "attention_bias", "mlp_bias", "classifier_bias"]
OWN_SETTINGS: dict[str, Files] = {
    "modernbert": MODERN | {"num_hidden_layers": 4},
    "modernbert-biased": MODERN | dict.fromkeys(BIASES, True),
}


def save_model(kind: str) -> None:
    tokenizer = make_tokenizer(kind)
    sizes = {"intermediate_size": 64, "num_hidden_layers": 2}
    config = transformers.AutoConfig.for_model(
        kind.removesuffix("-biased"),
        vocab_size=len(tokenizer),
        hidden_size=WIDTH,
        num_attention_heads=4,
        max_position_embeddings=160,
        num_labels=1,
        **sizes | OWN_SETTINGS.get(kind, {}),
    )
    classifier: Any = transformers.AutoModelForSequenceClassification
    model = classifier.from_config(config)
    seed(model)
    model.half().save_pretrained(OUT / kind)
    tokenizer.model_max_length = 150
    tokenizer.save_pretrained(OUT / kind)
    file = OUT / kind / "tokenizer.json"
    file.write_text(json.dumps(json.loads(file.read_text())) + "\n")


def save_dense(name: str, module: Any) -> None:
    seed(module)
    (OUT / "bert" / name).mkdir()
    module.save(str(OUT / "bert" / name))


def pipeline(pooling: Files, *steps: str, **outer: Any) -> Files:
    """Return an embedder's files. A step is Normalize, or a Dense's folder."""
    kinds = [step if step == "Normalize" else "Dense" for step in steps]
    modules = zip(["", "pool", *steps], ["Transformer", "Pooling", *kinds], strict=True)
    return {
        "modules.json": [
            {"name": str(i), "path": at, "type": f"sentence_transformers.models.{kind}"}
            for i, (at, kind) in enumerate(modules)
        ],
        "pool/config.json": {"word_embedding_dimension": WIDTH, **pooling},
        "config_sentence_transformers.json": outer,
    }


MEAN, CLS = {"pooling_mode": "mean"}, {"pooling_mode": "cls"}
MODES = ["weightedmean", "cls", "max", "lasttoken", "mean_sqrt_len_tokens", "mean"]
OLDER = ["lasttoken", "mean_tokens", "max_tokens", "cls_token"]
PROMPTS = {"query": "red sky: ", "document": "blue: "}
INNER = "sentence_bert_config.json"
KINDS = ["bert", "roberta", "xlm-roberta", "mpnet", *OWN_SETTINGS]

# The form of transformers 4, with other values. The last layer is a local one.
OLDER_MODERN = {
    **dict.fromkeys(["layer_types", "rope_parameters"]),
    "global_attn_every_n_layers": 2,
    "global_rope_theta": 80,
    "local_rope_theta": 9.0,
    "local_attention": 7,
    "hidden_activation": "silu",
    "classifier_activation": "silu",
    "classifier_pooling": "cls",
    "layer_norm_eps": 1.0,
    "position_embedding_type": "relative_key_query",
}

EMBEDDERS: list[tuple[str, str, Files]] = [
    *((kind, "mean", pipeline(MEAN, "Normalize")) for kind in KINDS),
    *((kind, "cls", pipeline(CLS)) for kind in ("bert", "mpnet", "modernbert")),
    ("modernbert", "older", pipeline(CLS) | {"config.json": OLDER_MODERN}),
    ("bert", "all poolings", pipeline({"pooling_mode": MODES})),
    ("bert", "older spelling", pipeline({f"pooling_mode_{m}": True for m in OLDER})),
    ("bert", "dense", pipeline(MEAN, "tanh", "Normalize", "residual", "projected")),
    ("bert", "truncate_dim", pipeline(MEAN, "Normalize", truncate_dim=8)),
    ("bert", "prompts", pipeline(MEAN, prompts=PROMPTS)),
    (
        "bert",
        "prompts not pooled",
        pipeline({"pooling_mode": MODES, "include_prompt": False}, prompts=PROMPTS),
    ),
    (
        "bert",
        "prompts of other names",
        pipeline(
            MEAN, prompts={"passage": "red ", "x": "sky "}, default_prompt_name="x"
        ),
    ),
    (
        "bert",
        "limits",
        pipeline(MEAN) | {INNER: {"max_seq_length": 9, "query_length": 4}},
    ),
    ("roberta", "lowercase", pipeline(MEAN) | {INNER: {"do_lower_case": True}}),
    *(
        ("bert", act, pipeline(MEAN) | {"config.json": {"hidden_act": act}})
        for act in ("relu", "gelu_new", "silu")
    ),
    (
        "bert",
        "cut on the left",
        pipeline(MEAN) | {"tokenizer_config.json": {"truncation_side": "left"}},
    ),
]

IDENTITY = "torch.nn.modules.linear.Identity"
RERANKERS: list[tuple[str, str, Files]] = [
    *((kind, "sigmoid", {}) for kind in KINDS),
    ("modernbert", "older", {"config.json": OLDER_MODERN}),
    (
        "bert",
        "older",
        {"config.json": {"sbert_ce_default_activation_function": IDENTITY}},
    ),
    (
        "bert",
        "newer",
        {"config.json": {"sentence_transformers": {"activation_fn": IDENTITY}}},
    ),
]


def lay_over(kind: str, files: Files, folder: Path) -> Files:
    """Copy a model with the files, which add to those it has. Return them whole."""
    shutil.copytree(OUT / kind, folder)
    whole = {}
    for name, content in files.items():
        file = folder / name
        whole[name] = (
            json.loads(file.read_text()) | content if file.exists() else content
        )
        file.parent.mkdir(exist_ok=True)
        file.write_text(json.dumps(whole[name]))
    return whole


def rounded(values: Any) -> list[float]:
    return [round(float(value), 6) for value in values]


def record(kind: str, name: str, files: Files, is_reranker: bool) -> Files:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "model"
        case = {"Model": kind, "Name": name, "Files": lay_over(kind, files, folder)}
        exact = {"dtype": torch.float32}
        if is_reranker:
            reranker = CrossEncoder(str(folder), model_kwargs=exact)
            pairs = [(query, text) for query in (QUERY, TEXTS[-1]) for text in TEXTS]
            return case | {"Scores": rounded(reranker.predict(pairs))}
        model = SentenceTransformer(str(folder), model_kwargs=exact)
        return case | {
            "Documents": [rounded(vector) for vector in model.encode_document(TEXTS)],
            "Query": rounded(model.encode_query(QUERY)),
        }


def files_of_todays_reranker() -> Files:
    """Return the settings that CrossEncoder.save writes, with a prompt."""
    with tempfile.TemporaryDirectory() as folder:
        CrossEncoder(
            str(OUT / "bert"),
            activation_fn=torch.nn.Tanh(),
            prompts=PROMPTS,
            default_prompt_name="query",
        ).save(folder)
        names = "modules.json", INNER, "config_sentence_transformers.json"
        return {name: json.loads((Path(folder) / name).read_text()) for name in names}


# The converter knows a pre-tokenizer by the ids of a text, which a tiny one can't give.
CONVERT = """import runpy, sys
sys.path.insert(0, sys.argv.pop(1))
from conversion.base import TextModel
TextModel.get_vocab_base_pre = lambda *_: "modern-bert"
runpy.run_path(sys.path[0] + "/convert_hf_to_gguf.py", run_name="__main__")
"""


def convert_modernbert() -> None:
    """Write one GGUF file that has both a pooling and a reranker's head."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "tiny"
        lay_over("modernbert", pipeline(CLS), folder)
        target = "--outtype", "f16", "--outfile", OUT / "modernbert.gguf"
        run(sys.executable, "-c", CONVERT, gguf_files.source(), folder, *target)


def record_real_models() -> Files:
    """Return the real models' scores, and every 32nd element of their vectors."""
    texts = [
        "Rent is due on the first.",
        "Le ciel est bleu. 天是蓝的 🦊",
        TEXTS[-1] * 3,
    ]
    vectors = {
        name: [
            rounded(v[::32]) for v in SentenceTransformer(name).encode_document(texts)
        ]
        for name in (BERT, MPNET, MULTILINGUAL)
    }
    scores = rounded(CrossEncoder(RERANKER).predict([(QUERY, text) for text in texts]))
    return {
        "Query": QUERY,
        "Texts": texts,
        "Vectors": vectors,
        "Scores": {RERANKER: scores},
    }


def main() -> None:
    shutil.rmtree(OUT, ignore_errors=True)
    for kind in KINDS:
        save_model(kind)
    convert_modernbert()
    save_dense("tanh", Dense(WIDTH, 12))
    save_dense("residual", Dense(12, 12, False, torch.nn.GELU(), use_residual=True))
    save_dense("projected", Dense(12, 5, True, torch.nn.Identity(), use_residual=True))
    rerankers = [*RERANKERS, ("bert", "saved today", files_of_todays_reranker())]
    cases = [record(*case, is_reranker=False) for case in EMBEDDERS]
    cases += [record(*case, is_reranker=True) for case in rerankers]
    head = json.dumps({"Query": QUERY, "Texts": TEXTS})[:-1]
    lines = ",\n".join(json.dumps(case) for case in cases)
    (OUT / "recorded.json").write_text(f'{head}, "Cases": [\n{lines}\n]}}\n')
    (OUT / "real.json").write_text(json.dumps(record_real_models()) + "\n")


if __name__ == "__main__":
    main()
