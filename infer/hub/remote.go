package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// outage is how long one failure to reach the hub stands for a model's other files, so that each needn't wait for its own.
const outage = 30 * time.Second

// A remote is a model on the hub, with its part of the cache.
type remote struct {
	name    string
	options Options
	cache   cache
	offline string // the variable that forbids asking the hub, if one does

	mutex     sync.Mutex
	commit    string // the revision that all files come from; empty until one is known
	failure   error  // why the hub can't be asked, until failedAt is an outage ago
	failedAt  time.Time
	wasCached bool // the commit came from the cache
}

func newRemote(name string, o Options) (*remote, error) {
	root, err := locate("hub", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE")
	if err != nil {
		return nil, err
	}
	if o.Progress == nil {
		o.Progress = func(Progress) {}
	}
	r := &remote{name: name, options: o, cache: cache(filepath.Join(root, "models--"+strings.ReplaceAll(name, "/", "--")))}
	r.commit = r.cache.commit()
	r.wasCached = r.commit != ""
	if variable := firstSet("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"); isTrue(variable) {
		r.offline = variable
	}
	return r, nil
}

// settle returns the model's commit, which becomes the one given if none is known yet.
func (r *remote) settle(commit string) string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.commit = cmp.Or(r.commit, commitHash.FindString(commit))
	return r.commit
}

func (r *remote) revision() string { return r.settle("") }

func (r *remote) path(ctx context.Context, file string) (string, error) {
	if commit := r.revision(); commit != "" {
		path := r.cache.file(commit, file)
		switch _, err := os.Stat(path); {
		case err == nil:
			return path, nil
		case !errors.Is(err, fs.ErrNotExist):
			return "", err
		case r.cache.lacks(commit, file):
			return "", missingError{r.name, file}
		}
	}
	d, err := r.ask(ctx, file)
	if err != nil {
		return "", err
	}
	if err := r.download(ctx, d); err != nil {
		return "", r.failed(ctx, file, err)
	}
	return r.cache.file(d.commit, file), nil
}

// failed hides the type of err: a folder that vanished from the cache must not pass for a file that the model lacks.
func (r *remote) failed(ctx context.Context, file string, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("downloading %s of %s: %w", file, r.name, ctx.Err())
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New(err.Error())
	}
	return fmt.Errorf("downloading %s of %s: %w", file, r.name, err)
}

// ask has the hub describe a file. If the hub can't, the error says what the cache knows.
func (r *remote) ask(ctx context.Context, file string) (description, error) {
	probablyAbsent := exists(r.cache.unconfirmedAbsence(r.revision(), file))
	obstacle := r.obstacle()
	if obstacle == nil {
		tries := mostTries
		if probablyAbsent {
			tries = 1
		}
		d, err := r.describe(ctx, file, tries)
		if Optional(err) == nil {
			return d, err
		}
		if ctx.Err() != nil || !r.wasCached {
			return d, r.failed(ctx, file, err)
		}
		obstacle = err
		if probablyAbsent || isPassing(err) {
			r.noteFailure(err)
		}
	}
	if probablyAbsent {
		return description{}, missingError{r.name, file}
	}
	return description{}, fmt.Errorf("%s of %s is %w, and the hub can't be asked for it: %v", file, r.name, ErrNotCached, obstacle)
}

func (r *remote) obstacle() error {
	if r.offline != "" {
		return errors.New(r.offline + " is set")
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if time.Since(r.failedAt) < outage {
		return r.failure
	}
	return nil
}

func (r *remote) noteFailure(err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.failure, r.failedAt = err, time.Now()
}

// A description is what the hub says of a file before it is fetched.
type description struct {
	commit, file string
	tag          string // a large file's SHA-256, or a small one's name in Git
	size         int64  // or -1
}

// describe settles the model's commit too, if this is its first file.
func (r *remote) describe(ctx context.Context, file string, tries int) (description, error) {
	c, err := newClient(r.name, r.options.Token)
	if err != nil {
		return description{}, err
	}
	var response *http.Response
	for tried := (retrier{most: tries}); ; {
		response, err = c.head(ctx, cmp.Or(r.revision(), "main"), file, r.settle)
		if err == nil {
			break
		}
		if r.wasCached && !isRateLimit(err) {
			tried.most = min(tries, 2) // The model may run without this file, so don't keep it waiting.
		}
		if err := tried.wait(ctx, err, func(wait time.Duration) { r.report(file, 0, -1, wait) }); err != nil {
			return description{}, err
		}
	}
	d := description{commit: r.revision(), file: file, size: -1}
	notFound, code := response.StatusCode == http.StatusNotFound, response.Header.Get("X-Error-Code")
	switch {
	case notFound && d.commit == "" && code == "" && file != "config.json":
		// A mirror says the same of a model that it lacks. A file that nearly every model has tells the two apart.
		if _, err := r.describe(ctx, "config.json", tries); err != nil {
			return d, c.refusal(response)
		}
		return r.describe(ctx, file, tries)
	case notFound && d.commit != "" && code == "EntryNotFound":
		mark(r.cache.absence(d.commit, file))
		return d, missingError{r.name, file}
	case notFound && d.commit != "" && code == "":
		mark(r.cache.unconfirmedAbsence(d.commit, file))
		return d, missingError{r.name, file}
	case code == "RevisionNotFound" && r.wasCached:
		return d, fmt.Errorf("the hub lacks the cached revision; remove %s", r.cache)
	case response.StatusCode >= http.StatusBadRequest:
		return d, c.refusal(response)
	case d.commit == "":
		return d, errors.New("the reply names no commit; is HF_ENDPOINT a model hub?")
	}
	tag := cmp.Or(response.Header.Get("X-Linked-Etag"), response.Header.Get("Etag"))
	d.tag = strings.Trim(strings.TrimPrefix(tag, "W/"), `"`)
	if isWebPage(response) && response.Header.Get("X-Repo-Commit") == "" && response.Header.Get("X-Linked-Etag") == "" {
		return d, errWebPage
	}
	if size, err := strconv.ParseUint(response.Header.Get("X-Linked-Size"), 10, 63); err == nil {
		d.size = int64(size)
	} else if response.StatusCode == http.StatusOK && response.ContentLength > 0 {
		d.size = response.ContentLength
	}
	return d, nil
}

func (r *remote) report(file string, done, total int64, wait time.Duration) {
	r.options.Progress(Progress{Model: r.name, File: file, Done: done, Total: total, Wait: wait})
}
