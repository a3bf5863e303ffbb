// Package hub finds a model's files: in a folder, in the Hugging Face cache, or by downloading
// them into that cache, which it shares with the Python tools.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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
	reached  bool   // the hub has answered
	offline  string // why the hub is not asked, if it isn't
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
	cache, err := inHome("HF_HUB_CACHE", "hub")
	if err != nil {
		return nil, err
	}
	folder := filepath.Join(cache, "models--"+strings.ReplaceAll(name, "/", "--"))
	m := &Model{Name: name, folder: folder, remote: true, commit: readCommit(filepath.Join(folder, "refs", "main")), progress: progress}
	if slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(os.Getenv("HF_HUB_OFFLINE"))) {
		m.offline = "HF_HUB_OFFLINE is set"
	}
	return m, nil
}

func readCommit(reference string) string {
	commit, _ := os.ReadFile(reference) // absent before the first download
	return commitHash.FindString(strings.TrimSpace(string(commit)))
}

// inHome is the path that a variable gives, or else the one of that name in Hugging Face's folder.
func inHome(variable, name string) (string, error) {
	if path := os.Getenv(variable); path != "" {
		return path, nil
	}
	if home := os.Getenv("HF_HOME"); home != "" {
		return filepath.Join(home, name), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no place for downloads; set HF_HOME: %w", err)
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache")), "huggingface", name), nil
}

// missingError is an fs.ErrNotExist that says it in the user's terms.
type missingError struct {
	model *Model
	file  string
}

func (e missingError) Error() string {
	if e.model.offline != "" {
		return fmt.Sprintf("%s of %s is not in the cache, and %s", e.file, e.model.Name, e.model.offline)
	}
	return e.model.Name + " has no " + e.file
}

func (missingError) Unwrap() error { return fs.ErrNotExist }

// Path returns where a file is on disk, and uses the network only if it isn't there yet.
// The error is fs.ErrNotExist if the model has no such file.
func (m *Model) Path(ctx context.Context, file string) (string, error) {
	if !filepath.IsLocal(file) {
		return "", fmt.Errorf("%s refers to %q, outside its folder", m.Name, file)
	}
	if _, err := os.Stat(m.path(file)); !errors.Is(err, fs.ErrNotExist) {
		return m.path(file), err
	}
	if _, err := os.Stat(m.absenceMarker(file)); err == nil || !m.remote || m.offline != "" {
		return "", missingError{m, file}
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

// Optional turns the error for a file that the model lacks into nil.
func Optional(err error) error {
	if _, missing := errors.AsType[missingError](err); missing {
		return nil
	}
	return err
}
