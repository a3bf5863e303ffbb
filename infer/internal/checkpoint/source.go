// Package checkpoint goes from a model's name to its files, and loads its tensors in the forms that package nn computes with.
//
// Weights keep the format they are stored in. They are packed as they are read, a small piece at a time, so the heap
// never grows much past the weights themselves.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/gguf"
	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/files"
	"github.com/hilo/hilo/infer/safetensors"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// Options are the fields of infer.Options that loading needs.
type Options struct {
	FS       fs.FS
	Weights  string   // "q8_0" or "q4_0" quantizes float matrices; "" means as stored
	Pool     *nn.Pool // shares the work of loading
	Progress func(hub.Progress)
}

var weightFormats = map[string]quant.Format{"q8_0": quant.Q8_0, "q4_0": quant.Q4_0}

// A Source has a model's parts, in exactly one of Files and GGUF. The weights are fetched only when they are asked for.
type Source struct {
	Name  string
	Files *hub.Model // a model as transformers saves it
	GGUF  *gguf.File

	download func(context.Context) (*gguf.File, error) // set while only the GGUF file's header has come from the hub

	fsys     fs.FS        // Options.FS, or the disk
	quantize quant.Format // the zero value leaves the weights as they are
	pool     *nn.Pool
	open     []io.Closer
}

// Open takes a folder, a GGUF file, a model on the hub (owner/model), or a GGUF file on the hub (owner/model/file.gguf).
func Open(ctx context.Context, name string, o Options) (*Source, error) {
	format, ok := weightFormats[strings.ToLower(o.Weights)]
	if !ok && o.Weights != "" {
		return nil, fmt.Errorf(`unknown format %q for the weights; choose "q8_0" or "q4_0", or none to keep them as stored`, o.Weights)
	}
	s := &Source{Name: name, fsys: files.Disk, quantize: format, pool: o.Pool}
	if err := s.find(ctx, o); err != nil {
		return nil, err
	}
	if s.GGUF == nil {
		return s, nil
	}
	s.open = append(s.open, s.GGUF)
	s.GGUF.Name = name
	if err := s.checkFormats(); err != nil {
		s.Close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return s, nil
}

func (s *Source) find(ctx context.Context, o Options) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	name := s.Name
	if o.FS != nil {
		s.fsys, name = o.FS, path.Clean(name)
	}
	info, statErr := fs.Stat(s.fsys, name)
	isFile := statErr == nil && !info.IsDir()
	namesGGUF := statErr != nil && strings.EqualFold(path.Ext(name), ".gguf")
	hubOptions := hub.Options{FS: o.FS, Progress: o.Progress}
	switch model, file := splitHubName(name); {
	case namesGGUF && o.FS == nil && model != "":
		remote, err := hub.Open(model, hubOptions)
		if err != nil {
			return err
		}
		return s.preview(ctx, remote, file)
	case isFile && strings.EqualFold(path.Ext(name), ".onnx"):
		return fmt.Errorf("%s is named as an ONNX file, which runs with package infer/onnx; name a model's folder or a GGUF file", s.Name)
	case isFile || namesGGUF:
		s.GGUF, err = gguf.OpenFS(s.fsys, name)
	default:
		s.Files, err = hub.Open(s.Name, hubOptions)
	}
	return err
}

// splitHubName cuts owner/model/file in two. It returns nothing for a path that starts with a folder on disk.
func splitHubName(name string) (model, file string) {
	parts := strings.SplitN(name, "/", 3)
	if len(parts) < 3 || !fs.ValidPath(name) || strings.ContainsAny(parts[0], `~:\`) {
		return "", ""
	}
	if _, err := fs.Stat(files.Disk, parts[0]); err == nil {
		return "", ""
	}
	return parts[0] + "/" + parts[1], parts[2]
}

func (s *Source) checkFormats() error {
	for _, t := range s.GGUF.Tensors {
		switch elements, _ := t.Format.Block(); {
		case elements == 0:
			return fmt.Errorf("tensor %q has the format %s, which hilo lacks", t.Name, t.FormatName())
		case elements > 1 && s.quantize != 0:
			return fmt.Errorf("only float weights can become %v, and tensor %q is quantized already, as %v", s.quantize, t.Name, t.Format)
		}
	}
	return nil
}

// Close closes the files, those of its loaders too. What was loaded stays valid.
func (s *Source) Close() error {
	var err error
	for _, file := range s.open {
		err = errors.Join(err, file.Close())
	}
	s.open = nil
	return err
}

// Weights returns a loader for the model's tensors. The loader fails once ctx has ended.
func (s *Source) Weights(ctx context.Context) (*Loader, error) {
	if s.GGUF != nil {
		if err := s.completeGGUF(ctx); err != nil {
			return nil, err
		}
		l := s.newLoader(ctx, "its settings imply")
		for _, t := range s.GGUF.Tensors {
			l.tensors[t.Name] = fromGGUF(t)
		}
		return l, nil
	}
	// Few models have this file beside their weights, so a cached one runs without knowing.
	_, err := s.Files.Path(ctx, "adapter_config.json")
	if err == nil {
		return nil, fmt.Errorf("%s has an adapter_config.json, and adapters are unsupported; merge it into the weights", s.Name)
	}
	if hub.Optional(err) != nil && !errors.Is(err, hub.ErrNotCached) {
		return nil, err
	}
	return s.folder(ctx, ".")
}

// folder finds model.safetensors, or the shards that stand in for it.
func (s *Source) folder(ctx context.Context, folder string) (*Loader, error) {
	names, err := s.shards(ctx, folder)
	if err != nil {
		return nil, err
	}
	l := s.newLoader(ctx, path.Join(folder, "config.json")+" implies")
	for _, name := range names {
		found, err := s.Files.Path(ctx, name)
		if err != nil {
			return nil, err
		}
		file, err := safetensors.OpenFS(s.fsys, found)
		if err != nil {
			return nil, err
		}
		s.open = append(s.open, file)
		for _, t := range file.Tensors {
			if l.Has(t.Name) {
				return nil, fmt.Errorf("%s: two files hold the tensor %q", s.Name, t.Name)
			}
			l.tensors[t.Name] = fromSafetensors(t)
		}
	}
	return l, nil
}

func (s *Source) shards(ctx context.Context, folder string) ([]string, error) {
	whole := path.Join(folder, "model.safetensors")
	_, wholeErr := s.Files.Path(ctx, whole)
	if wholeErr == nil {
		return []string{whole}, nil
	}
	if hub.Optional(wholeErr) != nil && !errors.Is(wholeErr, hub.ErrNotCached) {
		return nil, wholeErr
	}
	var index struct {
		Shards map[string]string `json:"weight_map"`
	}
	switch err := s.Files.ReadJSON(ctx, whole+".index.json", &index); {
	case err == nil && len(index.Shards) == 0:
		return nil, fmt.Errorf("%s.index.json of %s has no weight_map", whole, s.Name)
	case err == nil:
	case errors.Is(err, fs.ErrNotExist) && errors.Is(wholeErr, fs.ErrNotExist):
		return nil, fmt.Errorf("%w; weights in another form, such as pytorch_model.bin, must be saved as safetensors first, "+
			"and ONNX files run with package infer/onnx", wholeErr)
	case errors.Is(wholeErr, hub.ErrNotCached) && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, hub.ErrNotCached)):
		return nil, wholeErr
	default:
		return nil, err
	}
	names := slices.Compact(slices.Sorted(maps.Values(index.Shards)))
	for i, name := range names {
		names[i] = path.Join(folder, name)
	}
	return names, nil
}
