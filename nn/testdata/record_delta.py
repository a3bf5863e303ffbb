"""Records small results of transformers' gated delta rule and causal convolution.

Run it in this folder: python record_delta.py > delta.json
"""

import json

import torch
from transformers.models.qwen3_5 import modeling_qwen3_5 as qwen


def values(*shape: int) -> torch.Tensor:
    """Seeded eighths, which are short to write and exact."""
    return torch.randint(-16, 17, shape) / 8


def rule() -> dict[str, torch.Tensor]:
    """Six tokens, with two key heads of 5 and four value heads of 3."""
    q, k, v = values(1, 6, 2, 5), values(1, 6, 2, 5), values(1, 6, 4, 3)
    decay, beta = (values(1, 6, 4).abs() + 2) / 4, values(1, 6, 4).abs() / 2
    result, _ = qwen.torch_chunk_gated_delta_rule(
        q, k, v, g=decay.log(), beta=beta, use_qk_l2norm_in_kernel=True
    )
    return {"q": q, "k": k, "v": v, "decay": decay, "beta": beta, "result": result}


def convolution() -> dict[str, torch.Tensor]:
    """Six tokens of three channels, and four taps."""
    x, w, bias = values(1, 3, 6), values(3, 4), values(3)
    result = qwen.causal_conv1d_fn(x, w, bias, activation="silu")
    return {"x": x.mT, "w": w.T, "bias": bias, "result": result.mT}


def main() -> None:
    torch.manual_seed(1)
    lines = [
        f'"{layer}.{name}": '
        + json.dumps([float(f"{v:.9g}") for v in tensor.flatten().tolist()])
        for layer, record in {"rule": rule(), "convolution": convolution()}.items()
        for name, tensor in record.items()
    ]
    print("{\n" + ",\n".join(lines) + "\n}")


if __name__ == "__main__":
    main()
