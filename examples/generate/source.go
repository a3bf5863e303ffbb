package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/hilo/hilo/examples/internal/checkpoint"
	"github.com/hilo/hilo/examples/internal/gguf"
	"github.com/hilo/hilo/examples/internal/hub"
	"github.com/hilo/hilo/examples/internal/tokenizer"
	"github.com/hilo/hilo/quant"
)

// A source has a model's parts. The weights come last, so that a bad prompt fails before they load.
type source interface {
	config(ctx context.Context) (config, error)
	tokenizer(ctx context.Context, vocabulary int) (*tokenizer.Tokenizer, error)
	model(ctx context.Context, c config) (*model, error)
	io.Closer
}

// weightFormats has the values of -weights.
var weightFormats = map[string]quant.Format{"q8_0": quant.Q8_0, "q4_0": quant.Q4_0}

// openSource takes a GGUF file, a folder, or a name on the hub.
func openSource(name, weights string, stderr io.Writer) (source, error) {
	info, err := os.Stat(name)
	if isFile := err == nil && !info.IsDir(); !isFile && (err == nil || !strings.EqualFold(filepath.Ext(name), ".gguf")) {
		files, err := hub.Open(name, stderr)
		return folderSource{files, weightFormats[weights], stderr}, err
	}
	file, err := gguf.Open(name)
	if err == nil && weights != "" {
		return nil, errors.Join(fmt.Errorf("-weights is for safetensors models, and %s keeps its own formats", name), file.Close())
	}
	return ggufSource{file}, err
}

// folderSource is a model as transformers saves it.
type folderSource struct {
	files    *hub.Model
	quantize quant.Format // The zero value leaves the weights as they are.
	warnings io.Writer
}

func (s folderSource) Close() error { return nil }

func (s folderSource) config(ctx context.Context) (config, error) { return readConfig(ctx, s.files) }

func (s folderSource) tokenizer(ctx context.Context, vocabulary int) (*tokenizer.Tokenizer, error) {
	return tokenizer.Load(ctx, s.files, vocabulary)
}

func (s folderSource) model(ctx context.Context, c config) (*model, error) {
	load, err := checkpoint.Open(ctx, s.files)
	if err != nil {
		return nil, err
	}
	defer load.Close()
	load.Quantize = s.quantize
	m, err := readWeights(ctx, load, c, strings.NewReplacer())
	if kept := load.Unquantized; err == nil && len(kept) > 0 {
		fmt.Fprintf(s.warnings, "warning: %d matrices are not quantized, since their rows are not whole blocks of 32; the first is %s\n", len(kept), kept[0])
	}
	return m, err
}
