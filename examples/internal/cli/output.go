package cli

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hilo/hilo/examples/internal/atomicfile"
)

// CheckOutput refuses, before the work starts, an output that can't be written or would replace an input:
// one of those given, or a file of the model. It uses no network.
func CheckOutput(output, model string, inputs ...string) error {
	for _, input := range slices.Concat(inputs, modelFiles(model)) {
		if err := atomicfile.CheckDistinct(input, output); err != nil {
			return err
		}
	}
	if isCached(output, model) {
		return fmt.Errorf("%s is one of the cached files of %s; choose another name for the output", output, model)
	}
	return atomicfile.CheckWritable(output)
}

// modelFiles lists what a model on disk is read from. An earlier output that was kept beside those is not among them.
func modelFiles(model string) []string {
	if info, err := os.Stat(model); err != nil || !info.IsDir() {
		return append(glob(filepath.Dir(model), "*-of-*.[gG][gG][uU][fF]"), model)
	}
	files := glob(model, "*.json", "*.jinja", "model.safetensors", "*/*.json", "*/model.safetensors")
	for _, path := range glob(model, "model.safetensors.index.json") {
		var index struct {
			Shards map[string]string `json:"weight_map"`
		}
		data, _ := os.ReadFile(path)
		_ = json.Unmarshal(data, &index) // Loading the model reports a bad index.
		for _, shard := range slices.Compact(slices.Sorted(maps.Values(index.Shards))) {
			files = append(files, filepath.Join(model, shard))
		}
	}
	return files
}

// glob takes the folder's name as it is, even if it looks like a pattern.
func glob(folder string, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(folder), pattern) // The patterns are valid.
		for _, name := range names {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths
}

// isCached reports whether a file lies in the model's folder of a Hugging Face cache, or leads there.
func isCached(path, model string) bool {
	name := strings.SplitN(model, "/", 3) // a third part names a GGUF file
	folder := "models--" + strings.Join(name[:min(len(name), 2)], "--")
	absolute, _ := filepath.Abs(path)
	resolved, err := filepath.EvalSymlinks(absolute)
	return err == nil && slices.Contains(strings.Split(filepath.ToSlash(absolute+"/"+resolved), "/"), folder)
}
