"""Time transformers on torch: the bare model and cache, without generate()'s cost."""

from typing import Any

import torch
import transformers
from common import LLAMA
from workload import Feed, thread_counts, time_decoder


def load(dtype: torch.dtype) -> Feed:
    model = transformers.AutoModelForCausalLM.from_pretrained(LLAMA, dtype=dtype)
    cache: Any = None

    def feed(tokens: list[int], fresh: bool) -> int:
        nonlocal cache
        output = model(
            torch.tensor([tokens]),
            past_key_values=None if fresh else cache,
            use_cache=True,
            logits_to_keep=1,
        )
        cache = output.past_key_values
        return int(output.logits[0, -1].argmax())

    return feed


def main() -> None:
    dtypes = torch.float32, torch.bfloat16, torch.float16
    feeds = {str(dtype): load(dtype) for dtype in dtypes}
    with torch.inference_mode():
        for threads in thread_counts():
            torch.set_num_threads(threads)
            time_decoder(feeds, threads)


if __name__ == "__main__":
    main()
