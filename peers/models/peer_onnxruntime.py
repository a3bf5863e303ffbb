"""ONNX Runtime as an embedder, at its best settings. Run alone, it makes its graphs."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from common import BERT, MPNET
from huggingface_hub import hf_hub_download
from workload import tokenizer

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "hilo-peers"
PUBLISHED = {BERT: "Xenova/all-MiniLM-L6-v2"}
BATCH_SIZES = 4, 8, 32


def export(model: str, file: Path) -> None:
    """Write the float32 graph as Optimum does, with torch's tracing exporter."""
    import torch
    import transformers

    class States(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.encoder = transformers.AutoModel.from_pretrained(model)

        def forward(self, ids: Any, mask: Any) -> Any:
            return self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state

    names, ids = ["input_ids", "attention_mask"], torch.tensor([[0, 9, 2], [0, 2, 1]])
    axes = {name: {0: "batch", 1: "tokens"} for name in names}
    torch.onnx.export(
        States().eval(),
        (ids, (ids != 1).long()),
        file,
        input_names=names,
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )


def graphs(model: str, int8: bool) -> dict[str, Path]:
    """Return the published or exported graph, and what the optimizer fuses it into."""
    name = model.split("/")[1]
    plain, fused = CACHE / f"{name}.onnx", CACHE / f"{name}-fused.onnx"
    CACHE.mkdir(parents=True, exist_ok=True)
    if model in PUBLISHED:
        plain = Path(hf_hub_download(PUBLISHED[model], "onnx/model.onnx"))
    elif not plain.exists():
        export(model, plain)
    if not fused.exists():
        from onnxruntime.transformers import optimizer

        optimizer.optimize_model(str(plain), opt_level=0).save_model_to_file(str(fused))
    files = {"plain": plain, "fused": fused}
    if not int8:
        return files
    files = {
        f"{kind} int8": quantized(file, CACHE / f"{name}-{kind}-int8.onnx")
        for kind, file in files.items()
    }
    if model in PUBLISHED:
        published = hf_hub_download(PUBLISHED[model], "onnx/model_quantized.onnx")
        files["published int8"] = Path(published)
    return files


def quantized(source: Path, file: Path) -> Path:
    if not file.exists():
        from onnx import TensorProto
        from onnxruntime.quantization import quantize_dynamic

        types = {"DefaultTensorType": TensorProto.FLOAT}  # for the fused operators
        quantize_dynamic(source, file, per_channel=True, extra_options=types)
    return file


@dataclass
class Embedder:
    settings: str
    session: Any
    words: Any
    callers: int  # The threads either share each batch, or take a batch each.
    batch_size: int

    def embed_batch(self, batch: list[list[int]]) -> Any:
        ids = np.zeros((len(batch), len(batch[-1])), np.int64)
        mask = np.zeros_like(ids)
        for i, tokens in enumerate(batch):
            ids[i, : len(tokens)], mask[i, : len(tokens)] = tokens, 1
        inputs = {"input_ids": ids, "attention_mask": mask}
        if len(self.session.get_inputs()) > 2:
            inputs["token_type_ids"] = 0 * ids
        states = self.session.run(None, inputs)[0]
        sums = (mask[:, None].astype(np.float32) @ states)[:, 0]
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    def embed_query(self, text: str) -> Any:
        return self.embed_batch([self.words.encode(text).ids])[0]

    def seconds(self, texts: list[str]) -> float:
        """Time the texts, sorted to keep the padding small."""
        start, size = time.perf_counter(), self.batch_size
        ids = sorted((self.words.encode(text).ids for text in texts), key=len)
        batches = [ids[i : i + size] for i in range(0, len(ids), size)]
        if self.callers == 1:
            list(map(self.embed_batch, batches))
        else:
            with ThreadPoolExecutor(self.callers) as pool:
                list(pool.map(self.embed_batch, reversed(batches)))
        return time.perf_counter() - start


def embedders(model: str, int8: bool, threads: int) -> list[Embedder]:
    """Return every setting to try. Those with batches of 1 are for single queries."""
    words, found = tokenizer(model), []
    words.no_padding()
    for (graph, file), callers in product(graphs(model, int8).items(), {1, threads}):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads // callers
        session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
        if callers == 1:
            found.append(Embedder(f"{graph} graph", session, words, 1, 1))
        for size in BATCH_SIZES:
            settings = f"{graph} graph, batches of {size}, {callers} at a time"
            found.append(Embedder(settings, session, words, callers, size))
    return found


if __name__ == "__main__":
    for each in BERT, MPNET:
        print(*graphs(each, int8=True).values(), sep="\n")
