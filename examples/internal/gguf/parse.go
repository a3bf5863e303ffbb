//go:build unix || windows

package gguf

import (
	"errors"
	"fmt"
	"reflect"

	parser "github.com/gpustack/gguf-parser-go"

	"github.com/hilo/hilo/quant"
)

var errSplit = errors.New("the model is split over several files; join them with llama-gguf-split --merge")

func parse(path string) (h header, err error) {
	if len(parser.CompleteShardGGUFFilename(path)) > 1 {
		return h, errSplit
	}
	parsed, err := parser.ParseGGUFFile(path, parser.SkipLargeMetadata(), parser.UseMMap())
	switch {
	case errors.Is(err, parser.ErrGGUFFileInvalidFormat):
		return h, errors.New("this is not a GGUF file; for safetensors, name the model's folder")
	case err != nil:
		return h, fmt.Errorf("the GGUF file is truncated, damaged or of an unknown kind: %w", err)
	case parsed.Header.Magic != parser.GGUFMagicGGUFLe || parsed.Header.Version < parser.GGUFVersionV2:
		return h, fmt.Errorf("unsupported GGUF version %d; only 2 and 3 work, in little-endian order", parsed.Header.Version)
	}
	h = header{settings: map[string]any{}, dataStart: uint64(parsed.TensorDataStartOffset), alignment: 32}
	for _, kv := range parsed.Header.MetadataKV {
		h.settings[kv.Key] = setting(kv.Value)
	}
	if count, _ := h.settings["split.count"].(int64); count > 1 {
		return h, errSplit
	}
	if alignment, ok := h.settings["general.alignment"].(int64); ok {
		h.alignment = uint64(alignment)
	}
	for _, t := range parsed.TensorInfos {
		h.tensors = append(h.tensors, tensorEntry{t.Name, t.Type.String(), quant.Format(t.Type), t.Dimensions, t.Offset})
	}
	return h, nil
}

func setting(value any) any {
	if a, ok := value.(parser.GGUFMetadataKVArrayValue); ok {
		const typeAndCount = 4 + 8
		return array{a.Type.String(), int64(a.Len), a.StartOffset + typeAndCount, a.Size}
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return int64(v.Uint())
	case v.CanFloat():
		return v.Float()
	}
	return value
}
