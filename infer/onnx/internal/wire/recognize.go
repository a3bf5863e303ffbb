package wire

import (
	"io"
	"strings"
)

// signatures are how files start that get mistaken for models.
var signatures = []struct {
	at          int
	text, cause string
}{
	{0, "version https://git-lfs", "a Git LFS pointer; fetch the real file with git lfs pull"},
	{0, "\x1f\x8b", "compressed with gzip; unpack it first"},
	{0, "BZh", "compressed with bzip2; unpack it first"},
	{0, "\xfd7zXZ", "compressed with xz; unpack it first"},
	{0, "\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
	{0, "PK\x03\x04", "a zip archive, which may be a PyTorch checkpoint; unpack it, or export it to ONNX"},
	{257, "ustar", "a tar archive; unpack it first"},
	{0, "GGUF", "a GGUF file, which package infer opens"},
	{4, "ORTM", "in ONNX Runtime's own .ort format; use the .onnx file that it was made from"},
	{4, "TFL3", "a TensorFlow Lite model; convert it to ONNX"},
	{0, "\x89HDF", "an HDF5 file, such as Keras writes; convert it to ONNX"},
	{0, "\x80\x02", "a Python pickle, such as a PyTorch checkpoint; export it to ONNX"},
	{0, "\x80\x04", "a Python pickle; export it to ONNX"},
	{4, "\x00\x00\x00\x00{", "a safetensors file, which has weights and no graph"},
}

// recognize says what a file is that is no model, or returns "".
func recognize(file io.ReaderAt, size int64) string {
	if size == 0 {
		return "empty"
	}
	bytes := make([]byte, min(size, 512))
	if readAt(file, bytes, 0) != nil {
		return ""
	}
	start := string(bytes)
	for _, s := range signatures {
		if len(start) > s.at && strings.HasPrefix(start[s.at:], s.text) {
			return s.cause
		}
	}
	text := strings.ToLower(strings.TrimLeft(start, "\ufeff \t\r\n"))
	switch {
	case strings.ContainsFunc(text, func(r rune) bool { return r < '\t' }):
		return ""
	case strings.Contains(text, "ir_version") || strings.Contains(text, "irversion"):
		return "ONNX as text; save it in the binary form, with onnx.save"
	case strings.HasPrefix(text, "<"):
		return "HTML or XML, perhaps the page of a download that failed"
	case strings.HasPrefix(text, "{"):
		return "JSON"
	}
	return "text"
}
