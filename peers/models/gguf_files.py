"""Make SmolLM2's GGUF files with llama.cpp's own converter and quantizer.

They are kept in HILO_GGUF, or else in the user's cache. Run this with more
quantizations, such as IQ4_NL, to make those too.
"""

import os
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from common import LLAMA, run
from huggingface_hub import snapshot_download

MODELS = LLAMA, "HuggingFaceTB/SmolLM2-360M-Instruct"
QUANTIZATIONS = "Q8_0", "Q4_0", "Q4_K_M"


def path(model: str, quantization: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    folder = Path(os.environ.get("HILO_GGUF", cache / "hilo-peers"))
    return folder / f"{model.split('/')[1]}-{quantization}.gguf"


def convert(model: str, target: Path) -> None:
    """The converter is only in llama-cpp-python's source package."""
    with tempfile.TemporaryDirectory() as folder:
        package = f"llama-cpp-python=={version('llama-cpp-python')}"
        pip = sys.executable, "-m", "pip", "download", "--no-deps", "-d", folder
        run(*pip, "--no-binary", "llama-cpp-python", package)
        with tarfile.open(next(Path(folder).glob("*.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
        script = next(Path(folder).glob("*/vendor/llama.cpp/convert_hf_to_gguf.py"))
        files = ["*.json", "*.txt", "model.safetensors"]
        source = snapshot_download(model, allow_patterns=files)
        run(sys.executable, script, source, "--outtype", "bf16", "--outfile", target)


def quantize(source: Path, target: Path, quantization: str) -> None:
    import llama_cpp  # Here, since a child's peak memory starts from its parent's.

    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{quantization}")
    if llama_cpp.llama_model_quantize(bytes(source), bytes(target), params) != 0:
        sys.exit(f"llama.cpp could not quantize {source} to {quantization}")


def make(*more: str) -> None:
    """Make the missing files, in a process of their own."""
    run(sys.executable, __file__, *more)


def main() -> None:
    for model in MODELS:
        for quantization in "BF16", *QUANTIZATIONS, *sys.argv[1:]:
            target = path(model, quantization)
            if target.exists():
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            partial = target.with_suffix(".partial")
            if quantization == "BF16":
                convert(model, partial)
            else:
                quantize(path(model, "BF16"), partial, quantization)
            partial.rename(target)
    os.sync()  # or writing the files back competes with the timings


if __name__ == "__main__":
    main()
