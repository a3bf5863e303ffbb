// Tokenize reads a JSON list of texts, and prints the token ids of each. The scripts in
// peers/models use it to hold the examples' tokenizers against those of transformers.
package main

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"

	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/examples/internal/gguf"
	"github.com/hilo/hilo/examples/internal/hub"
	"github.com/hilo/hilo/examples/internal/settings"
	"github.com/hilo/hilo/examples/internal/tokenizer"
)

func main() { cli.Main("tokenize", run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	operands, err := cli.NewFlags(stderr, "tokenize", "Encodes the JSON list of texts on standard input.", "MODEL").Parse(args)
	if err != nil {
		return err
	}
	t, err := open(ctx, operands[0], stderr)
	if err != nil {
		return err
	}
	var texts []string
	if err := json.NewDecoder(os.Stdin).Decode(&texts); err != nil {
		return err
	}
	ids := make([][]int, len(texts))
	for i, text := range texts {
		ids[i] = append([]int{}, t.Encode(text)...)
	}
	return json.NewEncoder(stdout).Encode(ids)
}

func open(ctx context.Context, name string, stderr io.Writer) (*tokenizer.Tokenizer, error) {
	if filepath.Ext(name) == ".gguf" {
		file, err := gguf.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return tokenizer.FromGGUF(file, len(file.Strings("tokenizer.ggml.tokens")))
	}
	files, err := hub.Open(name, stderr)
	if err != nil {
		return nil, err
	}
	return tokenizer.Load(ctx, files, settings.LargestSize)
}
