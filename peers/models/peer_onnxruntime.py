"""Time ONNX Runtime on float32 weights, with sentences sorted to keep padding small."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import onnxruntime
from common import BERT
from huggingface_hub import hf_hub_download
from onnxruntime.transformers import optimizer
from workload import EMBED, REPEATS, SENTENCES, Result, thread_counts, tokenizer

BATCH_SIZES = 8, 32
WORDS = tokenizer(BERT)
WORDS.no_padding()


def graphs() -> dict[str, bytes]:
    """Return the published graph, and the one that the optimizer fuses."""
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    fused = optimizer.optimize_model(
        path, "bert", opt_level=0
    ).model.SerializeToString()
    with open(path, "rb") as file:
        return {"published graph": file.read(), "fused graph": fused}


def embed_batch(session: Any, batch: list[list[int]]) -> Any:
    ids = np.zeros((len(batch), len(batch[-1])), np.int64)
    for row, tokens in zip(ids, batch, strict=True):
        row[: len(tokens)] = tokens
    mask = (ids != 0).astype(np.int64)
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
    sums = (mask[:, None].astype(np.float32) @ session.run(None, inputs)[0])[:, 0]
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def rate(session: Any, callers: int, batch_size: int, sentences: list[str]) -> float:
    start = time.perf_counter()
    ids = sorted((WORDS.encode(text).ids for text in sentences), key=len)
    batches = [ids[i : i + batch_size] for i in range(0, len(ids), batch_size)]
    with ThreadPoolExecutor(callers) as pool:
        list(pool.map(partial(embed_batch, session), reversed(batches)))
    return len(sentences) / (time.perf_counter() - start)


def trial(session: Any, callers: int) -> float:
    rate(session, callers, 1, SENTENCES[:callers])  # touches every weight
    return rate(session, callers, 8, SENTENCES[: 32 * callers])


def main() -> None:
    models = graphs()
    for threads in thread_counts():
        settings = {}
        # The threads either share each batch, or take a batch each, as hilo's do.
        for (graph, model), callers in product(models.items(), {1, threads}):
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = threads // callers
            session = onnxruntime.InferenceSession(
                model, options, providers=["CPUExecutionProvider"]
            )
            settings[f"{graph}, {callers} at a time"] = session, callers
        name = max(settings, key=lambda name: trial(*settings[name]))
        best, size = max(
            (rate(*settings[name], size, SENTENCES), size)
            for size in BATCH_SIZES * REPEATS
        )
        Result(EMBED, threads, best, f"{name}, batches of {size}").report()


if __name__ == "__main__":
    main()
