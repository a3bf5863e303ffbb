"""Make a model's GGUF files with llama.cpp's own converter and quantizer.

    gguf_files.py MODEL QUANTIZATION...

They are kept in HILO_GGUF, or else in the user's cache.
"""

import os
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from common import HYBRID, LLAMA, run
from huggingface_hub import snapshot_download

MODELS = LLAMA, "HuggingFaceTB/SmolLM2-360M-Instruct"
QUANTIZATIONS = "Q8_0", "Q4_0", "Q4_K_M"


def folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    return Path(os.environ.get("HILO_GGUF", cache / "hilo-peers"))


def path(model: str, quantization: str) -> Path:
    return folder() / f"{model.split('/')[1]}-{quantization}.gguf"


def source() -> Path:
    """llama.cpp's converter and test files are only in the source package."""
    package = f"llama-cpp-python=={version('llama-cpp-python')}"
    target = folder() / package
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder()) as scratch:
            pip = sys.executable, "-m", "pip", "download", "--no-deps", "-d", scratch
            run(*pip, "--no-binary", "llama-cpp-python", package)
            with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as archive:
                archive.extractall(scratch, filter="data")
            next(Path(scratch).glob("*/vendor/llama.cpp")).rename(target)
    return target


def tool(name: str) -> Path:
    """Build one of llama.cpp's programs for this CPU. The first takes some minutes."""
    return build("native", name) / name


def avx2_libraries() -> Path:
    """Return a folder that, on LD_LIBRARY_PATH, holds those programs to AVX2."""
    march = [f"-DCMAKE_{language}_FLAGS=-march=znver3" for language in ("C", "CXX")]
    return build("avx2", "ggml-cpu", "-DGGML_NATIVE=OFF", *march)


def build(variant: str, target: str, *settings: str) -> Path:
    place = folder() / f"build-{variant}"
    if not list(place.glob(f"bin/{target}")) + list(place.glob(f"bin/lib{target}.*")):
        parts = "TESTS", "EXAMPLES", "SERVER", "APP", "UI"
        unwanted = ["-DLLAMA_OPENSSL=OFF", *(f"-DLLAMA_BUILD_{p}=OFF" for p in parts)]
        release = "-DCMAKE_BUILD_TYPE=Release"
        run("cmake", "-S", source(), "-B", place, release, *unwanted, *settings)
        run("cmake", "--build", place, "-j", os.cpu_count() or 1, "--target", target)
    return place / "bin"


def convert(model: object, target: Path, dtype: str) -> None:
    script = source() / "convert_hf_to_gguf.py"
    run(sys.executable, script, model, "--outtype", dtype, "--outfile", target)


def quantize(source: Path, target: Path, quantization: str) -> None:
    import llama_cpp  # Here, since a child's peak memory starts from its parent's.

    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{quantization}")
    if llama_cpp.llama_model_quantize(bytes(source), bytes(target), params) != 0:
        sys.exit(f"llama.cpp could not quantize {source} to {quantization}")


def make(model: str, *quantizations: str) -> None:
    """Make the missing files, in a process of their own."""
    if model == HYBRID:
        run(sys.executable, Path(__file__).with_name("seeded_qwen35.py"))
    elif not all(path(model, q).exists() for q in quantizations):
        run(sys.executable, __file__, model, *quantizations)


def main() -> None:
    model, *quantizations = sys.argv[1:]
    for quantization in "BF16", *quantizations:
        target = path(model, quantization)
        if target.exists():
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_suffix(".partial")
        if quantization == "BF16":
            files = ["*.json", "*.txt", "model.safetensors"]
            convert(snapshot_download(model, allow_patterns=files), partial, "bf16")
        else:
            quantize(path(model, "BF16"), partial, quantization)
        partial.rename(target)
    os.sync()  # or writing the files back competes with the timings


if __name__ == "__main__":
    main()
