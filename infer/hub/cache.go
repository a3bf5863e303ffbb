package hub

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hilo/hilo/infer/internal/files"
)

// A cache is the path of one model's folder in the Hugging Face cache. That holds:
//
//	refs/main                           the commit in use
//	snapshots/COMMIT/FILE               a whole file, or Python's link to it
//	.no_exist/COMMIT/FILE               empty: the hub said that there is no such file
//	.no_exist/COMMIT/FILE.unconfirmed   empty: a mirror said so; only this package reads it
//	trees/COMMIT.json                   Python's list of all the files
//	blobs/HASH.incomplete               the start of a file, to be resumed
type cache string

var commitHash = regexp.MustCompile(`^[0-9a-f]{40}$`)

func (c cache) join(names ...string) string { return filepath.Join(string(c), filepath.Join(names...)) }

// commit returns "" before the first download.
func (c cache) commit() string {
	commit, _ := os.ReadFile(c.join("refs", "main"))
	return commitHash.FindString(strings.TrimSpace(string(commit)))
}

func (c cache) setCommit(commit string) error {
	temporary := c.join("refs-" + rand.Text())
	defer os.Remove(temporary)
	err := errors.Join(os.MkdirAll(c.join("refs"), 0o777), os.WriteFile(temporary, []byte(commit), 0o666))
	if err != nil {
		return err
	}
	return os.Rename(temporary, c.join("refs", "main"))
}

func (c cache) file(commit, file string) string    { return c.join("snapshots", commit, file) }
func (c cache) absence(commit, file string) string { return c.join(".no_exist", commit, file) }
func (c cache) unconfirmedAbsence(commit, file string) string {
	return c.absence(commit, file) + ".unconfirmed"
}

// partial returns where a download is kept until it is whole, and the file that locks it.
func (c cache) partial(commit, file string) (path, lock string) {
	key := fmt.Sprintf("%x", sha256.Sum256([]byte(commit+"/"+file)))
	root, model := filepath.Split(string(c))
	return c.join("blobs", key+".incomplete"), filepath.Join(root, ".locks", model, key+".lock")
}

// lacks reports whether the revision is known to have no such file.
func (c cache) lacks(commit, file string) bool {
	if exists(c.absence(commit, file)) {
		return true
	}
	var tree struct {
		Version int                 `json:"format_version"`
		Files   map[string]struct{} `json:"files"`
	}
	data, err := readText(files.Disk, c.join("trees", commit+".json"))
	if err != nil || json.Unmarshal(data, &tree) != nil || tree.Version != 1 || len(tree.Files) == 0 {
		return false
	}
	_, listed := tree.Files[file]
	return !listed
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// mark makes an empty file if it can. A read-only cache only means asking again.
func mark(path string) {
	_ = os.MkdirAll(filepath.Dir(path), 0o777)
	_ = os.WriteFile(path, nil, 0o666)
}
