// Package hub finds a model's files: in a folder, in the Hugging Face cache, or by downloading
// them into that cache, which it shares with the Python tools.
package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	modelName  = regexp.MustCompile(`^\w[\w.-]*(/\w[\w.-]*)?$`)
	commitHash = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// A Model is a set of files such as config.json.
type Model struct {
	Name     string
	folder   string // the user's folder, or the model's part of the cache
	remote   bool
	commit   string // the revision that all files come from; empty until one is known
	progress io.Writer
}

// Open takes a folder or, if there is none of that name, the name of a model on the hub.
// It downloads nothing yet.
func Open(name string, progress io.Writer) (*Model, error) {
	info, err := os.Stat(name)
	switch {
	case err == nil && info.IsDir():
		return &Model{Name: name, folder: name}, nil
	case err == nil:
		return nil, fmt.Errorf("%s is a file; name the model's folder", name)
	case !modelName.MatchString(name):
		return nil, fmt.Errorf("%q is neither a folder nor a model name such as owner/model", name)
	}
	cache, err := cacheFolder()
	if err != nil {
		return nil, err
	}
	folder := filepath.Join(cache, "models--"+strings.ReplaceAll(name, "/", "--"))
	commit, _ := os.ReadFile(filepath.Join(folder, "refs", "main")) // absent before the first download
	return &Model{name, folder, true, commitHash.FindString(string(commit)), progress}, nil
}

func cacheFolder() (string, error) {
	if cache := os.Getenv("HF_HUB_CACHE"); cache != "" {
		return cache, nil
	}
	if home := os.Getenv("HF_HOME"); home != "" {
		return filepath.Join(home, "hub"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no place for downloads; set HF_HOME: %w", err)
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache")), "huggingface", "hub"), nil
}

// missingError is an fs.ErrNotExist that says it in the user's terms.
type missingError struct{ model, file string }

func (e missingError) Error() string { return e.model + " has no " + e.file }
func (missingError) Unwrap() error   { return fs.ErrNotExist }

// Path returns where a file is on disk, and uses the network only if it isn't there yet.
// The error is fs.ErrNotExist if the model has no such file.
func (m *Model) Path(ctx context.Context, file string) (string, error) {
	if !filepath.IsLocal(file) {
		return "", fmt.Errorf("%s refers to %q, outside its folder", m.Name, file)
	}
	if _, err := os.Stat(m.path(file)); !errors.Is(err, fs.ErrNotExist) {
		return m.path(file), err
	}
	if _, err := os.Stat(m.absenceMarker(file)); err == nil || !m.remote {
		return "", missingError{m.Name, file}
	}
	if err := m.download(ctx, file); err != nil {
		return "", err
	}
	return m.path(file), nil
}

func (m *Model) path(file string) string {
	if m.remote {
		return filepath.Join(m.folder, "snapshots", m.commit, file)
	}
	return filepath.Join(m.folder, file)
}

// absenceMarker is how the cache remembers that an optional file needn't be asked for again.
func (m *Model) absenceMarker(file string) string {
	return filepath.Join(m.folder, ".no_exist", m.commit, file)
}

// ReadFile returns a file's contents.
func (m *Model) ReadFile(ctx context.Context, file string) ([]byte, error) {
	path, err := m.Path(ctx, file)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// ReadJSON decodes a file into v.
func (m *Model) ReadJSON(ctx context.Context, file string, v any) error {
	data, err := m.ReadFile(ctx, file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s of %s: %w", file, m.Name, err)
	}
	return nil
}

// Optional turns the error for a file that the model lacks into nil.
func Optional(err error) error {
	if _, missing := errors.AsType[missingError](err); missing {
		return nil
	}
	return err
}
