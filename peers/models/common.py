"""What the scripts share: the models, the built examples, and a tally of checks."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import hf_hub_download

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
LLAMA = "HuggingFaceTB/SmolLM2-135M-Instruct"
LARGE_LLAMA = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
MIXTURE = "ibm-granite/granite-3.1-1b-a400m-instruct"
HYBRID = "seeded/qwen3.5-0.8B-seeded"  # which seeded_qwen35.py makes
BERT = "sentence-transformers/all-MiniLM-L6-v2"
MPNET = "sentence-transformers/all-mpnet-base-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


def weights_file(model: str) -> Path:
    return Path(hf_hub_download(model, "model.safetensors"))


def run(
    *command: object, stdin: str = "", may_fail: bool = False
) -> subprocess.CompletedProcess[str]:
    """Run a command, and exit with its message if it fails and may not."""
    words = [str(word) for word in command]
    result = subprocess.run(
        words,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if result.returncode not in (0, int(may_fail)):
        sys.exit(f"{words[0]} exited with {result.returncode}:\n{result.stderr}")
    return result


@contextmanager
def built(*packages: str) -> Iterator[Path]:
    """Yield a scratch folder that holds these programs of examples/."""
    with tempfile.TemporaryDirectory() as folder:
        run("go", "build", "-C", EXAMPLES, "-o", folder, *packages)
        yield Path(folder)


class Checks:
    """Prints one line for each check, and exits with 1 if any failed."""

    def __init__(self) -> None:
        self.failures = 0

    def expect(self, passed: bool, what: str) -> None:
        print("ok  " if passed else "FAIL", what, flush=True)
        self.failures += not passed

    def exit(self) -> None:
        sys.exit(f"{self.failures} checks failed" if self.failures else 0)
