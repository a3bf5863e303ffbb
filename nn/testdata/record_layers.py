"""Records small results of torch's norms and recurrent cells, for nn's tests.

Run it in this folder: python record_layers.py > layers.json
"""

import json

import torch
from torch.nn import functional


def values(*shape: int) -> torch.Tensor:
    """Seeded eighths, which are short to write and exact."""
    return torch.randint(-16, 17, shape) / 8


def channels_last(images: torch.Tensor) -> torch.Tensor:
    return images.movedim(1, -1)


def norms() -> dict[str, torch.Tensor]:
    x, gain, bias = values(2, 6, 2, 2), values(6), values(6)
    mean, variance = values(6), values(6).abs()
    grouped = functional.group_norm(x, 2, gain, bias)
    alone = functional.instance_norm(x, weight=gain, bias=bias, eps=0.25)
    batched = functional.batch_norm(x, mean, variance, gain, bias)
    return {
        "x": channels_last(x),
        "gain": gain,
        "bias": bias,
        "mean": mean,
        "variance": variance,
        "group_norm_silu": channels_last(functional.silu(grouped)),
        "instance_norm_leaky": channels_last(functional.leaky_relu(alone, 0.2)),
        "batch_norm_relu": channels_last(functional.relu(batched)),
    }


def cell(layer: torch.nn.RNNCellBase) -> dict[str, torch.Tensor]:
    weights = {name: values(*w.shape) / 2 for name, w in layer.state_dict().items()}
    layer.load_state_dict(weights)
    x, hidden = values(2, layer.input_size), values(2, layer.hidden_size) / 2
    record = weights | {"x": x, "old_hidden": hidden}
    if isinstance(layer, torch.nn.GRUCell):
        return record | {"hidden": layer(x, hidden)}
    record["old_cell"] = values(2, layer.hidden_size)
    record["hidden"], record["cell"] = layer(x, (hidden, record["old_cell"]))
    return record


def band() -> dict[str, torch.Tensor]:
    q, k, v = values(1, 7, 2), values(1, 7, 2), values(1, 7, 2)
    positions = torch.arange(7)
    near = (positions[:, None] - positions).abs() <= 2
    result = functional.scaled_dot_product_attention(q, k, v, attn_mask=near)
    return {"q": q, "k": k, "v": v, "result": result}


def main() -> None:
    torch.manual_seed(1)
    layers = {
        "norms": norms(),
        "lstm": cell(torch.nn.LSTMCell(2, 3)),
        "gru": cell(torch.nn.GRUCell(2, 3)),
        "band": band(),
    }
    lines = [
        f'"{layer}.{name}": '
        + json.dumps([float(f"{v:.9g}") for v in tensor.flatten().tolist()])
        for layer, record in layers.items()
        for name, tensor in record.items()
    ]
    print("{\n" + ",\n".join(lines) + "\n}")


if __name__ == "__main__":
    main()
