// Package hub finds a model's files: in a folder, in an fs.FS, in the Hugging Face cache, or by downloading
// them into that cache, which it shares with the Python tools.
//
// All of a model's files come from one revision: the cached one, or else the hub's latest. A cached file is used
// without asking the hub. A download is checked against its checksum, and resumes after a fault or in a later run.
//
// These variables mean what they do in Python's huggingface_hub:
//
//	HF_HOME, XDG_CACHE_HOME                  where the cache and the token are kept
//	HF_HUB_CACHE, HUGGINGFACE_HUB_CACHE      the cache itself
//	HF_HUB_OFFLINE, TRANSFORMERS_OFFLINE     use only the cache
//	HF_ENDPOINT                              a mirror
//	HF_TOKEN, HUGGING_FACE_HUB_TOKEN         the token, which goes only to the endpoint's own host
//	HF_TOKEN_PATH                            a file that holds the token
//	HF_HUB_DISABLE_IMPLICIT_TOKEN            send no token but that of [Options]
//	HF_HUB_ETAG_TIMEOUT                      seconds to wait for a file's description
//	HF_HUB_DOWNLOAD_TIMEOUT                  seconds to wait for its bytes
package hub

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/hilo/hilo/infer/internal/files"
)

// ErrNotCached is the error for a file that the cache knows nothing of, while the hub can't be asked.
// The model may well have the file, so this is not an [fs.ErrNotExist].
var ErrNotCached = files.ErrNotCached

// Options has a zero value that suits most programs.
type Options struct {
	FS       fs.FS          // look the name up here, and use neither the disk nor the network
	Token    string         // for a private or gated model; "" means the user's, as Python finds it
	Progress func(Progress) // called as a file downloads, on the goroutine that asked for it
}

// Progress is how far a download has come. A file's first report comes before its bytes do. If it arrives whole,
// its last report has Done equal to Total.
type Progress struct {
	Model, File string
	Done, Total int64 // bytes; Total is -1 while it is unknown

	Wait time.Duration // if not zero, the hub has limited the rate of requests, and the download pauses for so long
}

// A Model is a set of files such as config.json. It is safe for concurrent use, and needs no closing.
type Model struct {
	Name string

	fsys   fs.FS   // or nil for the disk
	folder string  // if the model is local
	remote *remote // if it isn't
}

// String returns the model's name.
func (m *Model) String() string { return m.Name }

var modelName = regexp.MustCompile(`^\w[\w.-]*(/\w[\w.-]*)?$`)

// Open takes a folder or, if there is none of that name, the name of a model on the hub. It downloads nothing yet.
func Open(name string, o Options) (*Model, error) {
	if o.FS != nil {
		return openInFS(name, o.FS)
	}
	info, err := os.Stat(name)
	switch {
	case err == nil && info.IsDir():
		return &Model{Name: name, folder: name}, nil
	case err == nil:
		return nil, fmt.Errorf("%s is a file; name the model's folder", name)
	case errors.Is(err, fs.ErrPermission) && !modelName.MatchString(name):
		return nil, err
	case !modelName.MatchString(name):
		return nil, fmt.Errorf("there is no folder %q, and that is not a model's name, such as owner/model", name)
	}
	r, err := newRemote(name, o)
	if err != nil {
		return nil, err
	}
	return &Model{Name: name, remote: r}, nil
}

func openInFS(name string, fsys fs.FS) (*Model, error) {
	folder := path.Clean(name)
	info, err := fs.Stat(fsys, folder)
	if err != nil {
		return nil, fmt.Errorf("the file system given has no folder %q: %w", name, err)
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; name the model's folder", name)
	}
	return &Model{Name: name, fsys: fsys, folder: folder}, nil
}

// Path returns where a file is on disk, and uses the network only if it isn't there yet. With [Options.FS] it returns
// the file's name in there. The error is an [fs.ErrNotExist] only if the model is known to have no such file.
func (m *Model) Path(ctx context.Context, file string) (string, error) {
	if !filepath.IsLocal(file) {
		return "", fmt.Errorf("%s refers to %q, outside its folder", m.Name, file)
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	file = path.Clean(filepath.ToSlash(file))
	if m.remote != nil {
		return m.remote.path(ctx, file)
	}
	found := filepath.Join(m.folder, file)
	if m.fsys != nil {
		found = path.Join(m.folder, file)
	}
	_, err := fs.Stat(m.store(), found)
	if errors.Is(err, fs.ErrNotExist) {
		return "", m.whyMissing(found, file)
	}
	if err != nil {
		return "", err
	}
	return found, nil
}

// whyMissing tells a file that the model lacks from a link that leads nowhere, as in a snapshot copied out of the cache.
func (m *Model) whyMissing(found, file string) error {
	if m.fsys == nil {
		if target, err := os.Readlink(found); err == nil {
			return fmt.Errorf("%s is a link to %s, which is missing; copy the model with its links followed", found, target)
		}
	}
	return missingError{m.Name, file}
}

// store is where Path's results lie.
func (m *Model) store() fs.FS {
	if m.fsys != nil {
		return m.fsys
	}
	return files.Disk
}

// FS returns the model as a file system. Opening a file downloads it if need be, under ctx. Folders of a model
// on the hub can't be listed.
func (m *Model) FS(ctx context.Context) fs.FS { return modelFS{ctx, m} }

type modelFS struct {
	ctx   context.Context
	model *Model
}

func isValid(name string) bool { return fs.ValidPath(name) && !strings.Contains(name, `\`) }

func (f modelFS) find(op, name string) (string, error) {
	if !isValid(name) {
		return "", &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	return f.model.Path(f.ctx, name)
}

func (f modelFS) Open(name string) (fs.File, error) {
	found, err := f.find("open", name)
	if err != nil {
		return nil, err
	}
	return f.model.store().Open(found)
}

func (f modelFS) Stat(name string) (fs.FileInfo, error) {
	found, err := f.find("stat", name)
	if err != nil {
		return nil, err
	}
	return fs.Stat(f.model.store(), found)
}

// missingError is an fs.ErrNotExist that says it in the user's terms.
type missingError struct{ model, file string }

func (e missingError) Error() string { return e.model + " has no " + e.file }
func (missingError) Unwrap() error   { return fs.ErrNotExist }

// Optional turns the error for a file that the model is known to lack into nil.
func Optional(err error) error {
	if _, missing := errors.AsType[missingError](err); missing {
		return nil
	}
	return err
}
