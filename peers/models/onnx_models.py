"""The real models that package onnx is held to, with seeded inputs for each.

Run alone, it fetches or exports them, and prints their files.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import save_file

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "hilo-peers"
WHISPER = "openai/whisper-tiny"
WHISPER_LAYERS, WHISPER_HEADS, WHISPER_FRAMES = 4, 6, 1500

Tensors = dict[str, Any]


def normal(*shape: int, seed: int = 0) -> Any:
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def ids(count: int, low: int, high: int) -> Any:
    return np.random.default_rng(0).integers(low, high, (1, count), dtype=np.int64)


def sentence() -> Tensors:
    tokens = ids(128, 1000, 20000)
    return {
        "input_ids": tokens,
        "attention_mask": np.ones_like(tokens),
        "token_type_ids": np.zeros_like(tokens),
    }


def image() -> Tensors:
    return {"pixels": normal(1, 3, 224, 224)}


def digit() -> Tensors:
    return {"pixels": normal(1, 1, 28, 28)}


def spectrogram() -> Tensors:
    return {"features": normal(1, 80, 2 * WHISPER_FRAMES) / 2}


def decoder_step() -> Tensors:
    """Return one token, 32 before it, and the encoder's keys and values."""
    inputs = {"input_ids": ids(1, 1000, 20000)}
    for layer in range(WHISPER_LAYERS):
        for kind, length in ("decoder", 32), ("encoder", WHISPER_FRAMES):
            for part in "key", "value":
                values = normal(1, WHISPER_HEADS, length, 64, seed=len(inputs))
                inputs[f"past.{layer}.{kind}.{part}"] = values
    return inputs


def phonemes() -> Tensors:
    """Return Piper's inputs with no noise, so that each run gives the same sound."""
    tokens = ids(61, 14, 60)
    tokens[:, 1::2] = 0  # It puts a blank after each.
    return {
        "input": tokens,
        "input_lengths": np.array([tokens.size], dtype=np.int64),
        "scales": np.array([0, 1, 0], dtype=np.float32),
    }


def phonemes_and_style() -> Tensors:
    return {
        "input_ids": np.pad(ids(12, 43, 69), ((0, 0), (1, 1))),
        "style": normal(1, 256) / 8,
        "speed": np.ones(1, dtype=np.float32),
    }


def first_output(model: Any) -> Any:
    import torch

    class FirstOutput(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, x: Any) -> Any:
            return self.model(x)[0]

    return FirstOutput()


def resnet() -> Any:
    from transformers import AutoModelForImageClassification as Classifier

    return first_output(Classifier.from_pretrained("microsoft/resnet-50"))


def mobilenet() -> Any:
    """Return it with seeded weights, and with batch norms that suit them."""
    import torch
    import transformers

    config = transformers.MobileNetV2Config(num_labels=1000, tf_padding=False)
    model = transformers.MobileNetV2ForImageClassification(config).train()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    model(torch.randn(2, 3, 224, 224))
    return first_output(model)


def vit() -> Any:
    from transformers import AutoModel

    return first_output(AutoModel.from_pretrained("facebook/dinov2-small"))


def lenet() -> Any:
    from torch import nn

    return nn.Sequential(
        *(nn.Conv2d(1, 8, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 16, 5, padding=2), nn.ReLU(), nn.MaxPool2d(3)),
        *(nn.Flatten(), nn.Linear(256, 10), nn.Softmax(1)),
    )


def whisper_encoder() -> Any:
    from transformers import WhisperModel

    return first_output(WhisperModel.from_pretrained(WHISPER).encoder)


def whisper_decoder() -> Any:
    """Return one step, which gives the logits and the longer keys and values."""
    import torch
    import transformers

    class Step(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            whole = transformers.WhisperForConditionalGeneration
            self.whisper = whole.from_pretrained(WHISPER)

        def forward(self, token: Any, *past: Any) -> Any:
            own, cross = transformers.DynamicCache(), transformers.DynamicCache()
            for layer in range(WHISPER_LAYERS):
                own.update(past[4 * layer], past[4 * layer + 1], layer)
                cross.update(past[4 * layer + 2], past[4 * layer + 3], layer)
            states = self.whisper.model.decoder(
                input_ids=token,
                # With its keys and values at hand, nothing reads this.
                encoder_hidden_states=torch.zeros(1, WHISPER_FRAMES, 384),
                past_key_values=transformers.EncoderDecoderCache(own, cross),
                use_cache=True,
            )[0]
            present = [t for layer in own.layers for t in (layer.keys, layer.values)]
            return self.whisper.proj_out(states), *present

    return Step()


class Published(NamedTuple):
    repository: str
    file: str


class Exported(NamedTuple):
    module: Callable[[], Any]
    opset: int
    dynamo: bool = False  # which of torch's two exporters


class Model(NamedTuple):
    source: Published | Exported
    inputs: Callable[[], Tensors]


MINILM = "Xenova/all-MiniLM-L6-v2"
PIPER = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
MODELS = {
    "minilm": Model(Published(MINILM, "onnx/model.onnx"), sentence),
    "minilm-int8": Model(Published(MINILM, "onnx/model_quantized.onnx"), sentence),
    "resnet-50": Model(Exported(resnet, 13), image),
    "mobilenet-v2": Model(Exported(mobilenet, 12), image),
    "vit": Model(Exported(vit, 18, dynamo=True), image),
    "whisper-encoder": Model(Exported(whisper_encoder, 14), spectrogram),
    "whisper-decoder": Model(Exported(whisper_decoder, 17), decoder_step),
    "piper": Model(Published("rhasspy/piper-voices", PIPER), phonemes),
    "kokoro": Model(Published(KOKORO, "onnx/model.onnx"), phonemes_and_style),
    "lenet": Model(Exported(lenet, 11), digit),
}


def export(source: Exported, inputs: Tensors, file: Path) -> None:
    import torch

    torch.manual_seed(0)
    options: dict[str, Any] = {"external_data": False, "verbose": False}
    if not source.dynamo:
        axes = {name: {0: "batch"} for name in inputs}
        for name in inputs:
            if ".decoder." in name:
                axes[name][2] = "past"
        options = {"dynamic_axes": axes}
    partial = file.with_suffix(".partial")
    with torch.no_grad():
        torch.onnx.export(
            source.module().eval(),
            tuple(torch.from_numpy(x) for x in inputs.values()),
            str(partial),
            input_names=list(inputs),
            opset_version=source.opset,
            dynamo=source.dynamo,
            **options,
        )
    partial.rename(file)


def files(name: str) -> tuple[Path, Path]:
    """Return a model's file, and a safetensors file of its inputs."""
    source, inputs = MODELS[name].source, MODELS[name].inputs()
    CACHE.mkdir(parents=True, exist_ok=True)
    model, saved = CACHE / f"{name}.onnx", CACHE / f"{name}-inputs.safetensors"
    save_file(inputs, saved)
    if isinstance(source, Published):
        return Path(hf_hub_download(*source)), saved
    if not model.exists():
        export(source, inputs, model)
    return model, saved


if __name__ == "__main__":
    for each in sys.argv[1:] or MODELS:
        print(*files(each), flush=True)
