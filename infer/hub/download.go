package hub

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// download puts a file in the cache, whole or not at all. Whoever wants the same file meanwhile waits for it.
func (r *remote) download(ctx context.Context, d description) error {
	path := r.cache.file(d.commit, d.file)
	partial, lockPath := r.cache.partial(d.commit, d.file)
	for _, file := range []string{path, partial} {
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return fmt.Errorf("the cache can't be written; set HF_HOME to another folder: %w", err)
		}
	}
	held, err := lock(ctx, lockPath)
	if ctx.Err() != nil && err != nil {
		return err
	}
	if err == nil {
		defer held.Close()
	} else {
		partial += "." + rand.Text() // Where there are no locks, each download has a file of its own.
		defer os.Remove(partial)
	}
	if !exists(path) {
		if err := r.fetch(ctx, d, partial); err != nil {
			return err
		}
		if err := os.Rename(partial, path); err != nil {
			return err
		}
	}
	if r.cache.commit() == "" {
		return r.cache.setCommit(d.commit)
	}
	return nil
}

// lock holds a file's lock until it is closed, or the process ends.
func lock(ctx context.Context, path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	for {
		locked, err := tryLock(file)
		if locked {
			return file, nil
		}
		if err == nil {
			err = sleep(ctx, 50*time.Millisecond)
		}
		if err != nil {
			file.Close()
			return nil, err
		}
	}
}

// fetch completes the file at that path, and checks it. What it leaves after an error is worth resuming.
func (r *remote) fetch(ctx context.Context, d description, path string) error {
	c, err := newClient(r.name, r.options.Token)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	t := &transfer{description: d, client: c, remote: r, output: file}
	err = t.resume(ctx)
	if err == nil {
		err = file.Sync()
	}
	closeErr := file.Close()
	interrupted := isPassing(err) || ctx.Err() != nil
	if err != nil && (!interrupted || t.done == 0 || !d.hasChecksum()) {
		os.Remove(path)
	}
	return errors.Join(err, closeErr)
}

// A transfer is one file's bytes, over as many replies as it takes.
type transfer struct {
	description
	client *client
	remote *remote
	output *os.File
	done   int64
}

// resume goes on from what an earlier run left, if a checksum can vouch for that. If it proves wrong, it starts again.
func (t *transfer) resume(ctx context.Context) (err error) {
	t.done, err = t.output.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if t.done > 0 && t.hasChecksum() && t.done <= t.size {
		if err := t.complete(ctx); !errors.Is(err, errChecksum) {
			return err
		}
	}
	t.done = 0
	if err := t.output.Truncate(0); err != nil {
		return err
	}
	return t.complete(ctx)
}

func (t *transfer) complete(ctx context.Context) error {
	t.report(0)
	for tried := (retrier{most: mostTries}); t.done != t.size; {
		before := t.done
		err := t.receive(ctx)
		if err == nil {
			break
		}
		if t.done > before {
			tried.failures = 0
		}
		if err := tried.wait(ctx, err, t.report); err != nil {
			return err
		}
	}
	if err := t.verify(ctx, io.NewSectionReader(t.output, 0, t.done)); err != nil {
		return err
	}
	if t.size < 0 {
		t.size = t.done
		t.report(0)
	}
	return nil
}

func (t *transfer) report(wait time.Duration) { t.remote.report(t.file, t.done, t.size, wait) }

var errWebPage = errors.New("the reply is a web page, perhaps a proxy's or a login's")

func isWebPage(response *http.Response) bool {
	return response.StatusCode == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), "text/html")
}

// receive asks once for the rest of the file.
func (t *transfer) receive(ctx context.Context) error {
	response, err := t.client.get(ctx, t.description, t.done, toTheEnd)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := t.client.seek(response, t.description, t.done); err != nil {
		return err
	}
	return t.save(response.Body)
}

// seek checks a reply to get, and leaves its body at the byte that was asked for.
func (c *client) seek(response *http.Response, d description, from int64) error {
	continues := strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", from))
	switch {
	case response.StatusCode == http.StatusPartialContent && continues:
	case response.Header.Get("X-Error-Code") == "GatedRepo":
		return c.refusal(response)
	case response.StatusCode != http.StatusOK:
		return errors.New(response.Status)
	case isWebPage(response) && !d.vouchedFor(response):
		return errWebPage
	default: // It starts again from the first byte.
		if _, err := io.CopyN(io.Discard, response.Body, from); err != nil {
			return passingFault{error: err}
		}
	}
	return nil
}

// vouchedFor reports whether a reply that claims to be a web page has the file's size, and its checksum will tell the rest.
func (d description) vouchedFor(response *http.Response) bool {
	return d.hasChecksum() && response.ContentLength == d.size
}

func (t *transfer) save(body io.Reader) error {
	buffer := make([]byte, 256<<10)
	for {
		n, readErr := body.Read(buffer)
		if t.size >= 0 && int64(n) > t.size-t.done {
			return fmt.Errorf("the reply is longer than the file's %d bytes", t.size)
		}
		if n > 0 {
			if _, err := t.output.WriteAt(buffer[:n], t.done); err != nil {
				return err
			}
			t.done += int64(n)
			t.report(0)
		}
		switch {
		case readErr == io.EOF && t.done < t.size:
			return passingFault{error: fmt.Errorf("%w: only %d of %d bytes came", io.ErrUnexpectedEOF, t.done, t.size)}
		case readErr == io.EOF:
			return nil
		case readErr != nil:
			return passingFault{error: readErr}
		}
	}
}
