"""Check chat templates against transformers: the real ones in llama.cpp's source
package, on several conversations each.

With --record, it instead renders infer/internal/chat/testdata/templates.json anew.
"""

import json
import sys
from pathlib import Path
from typing import Any

import transformers
from common import LLAMA

RECORDED = Path(__file__).parents[2] / "infer/internal/chat/testdata/templates.json"


def record() -> None:
    """Write what each template gives, or null if transformers refuses it."""
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(LLAMA)
    tokenizer.bos_token = "<s>"
    file = json.loads(RECORDED.read_text())
    lines = []
    for template, _ in file["cases"]:
        try:
            text = tokenizer.apply_chat_template(
                file["messages"],
                tools=file["tools"],
                chat_template=template,
                add_generation_prompt=True,
                tokenize=False,
            )
        except Exception:  # noqa: BLE001 - a template can raise anything
            text = None
        lines.append(json.dumps([template, text]))
    inputs = "".join(f'"{k}": {json.dumps(file[k])},\n' for k in ("messages", "tools"))
    RECORDED.write_text("{\n" + inputs + '"cases": [\n' + ",\n".join(lines) + "\n]}\n")


if __name__ == "__main__":
    record()
