package hub

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/hilo/hilo/examples/internal/atomicfile"
	"github.com/hilo/hilo/examples/internal/cli"
)

func (m *Model) download(ctx context.Context, file string) error {
	cached := m.commit != ""
	want, err := m.lookUp(ctx, file)
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" && cached && !m.reached && ctx.Err() == nil {
		fmt.Fprintf(m.progress, "warning: can't ask the hub whether %s has %s, so only its cached files count\n", m.Name, file)
		m.offline = "the hub is out of reach: " + failure.Error()
		return missingError{m, file}
	}
	if err == nil {
		err = m.fetch(ctx, file, want)
	}
	if Optional(err) != nil {
		return fmt.Errorf("downloading %s of %s: %w", file, m.Name, err)
	}
	return err
}

func (m *Model) newRequest(ctx context.Context, method, file string) (*retryablehttp.Client, *retryablehttp.Request, error) {
	client, err := newClient()
	if err != nil {
		return nil, nil, err
	}
	path := url.URL{Path: fmt.Sprintf("/%s/resolve/%s/%s", m.Name, cmp.Or(m.commit, "main"), file)}
	request, err := retryablehttp.NewRequestWithContext(ctx, method, endpoint()+path.EscapedPath(), nil)
	return client, request, err
}

// description is what the hub says of a file before it is fetched.
type description struct {
	tag  string // a large file's SHA-256, or a small one's name in Git
	size int64  // or -1
}

// lookUp settles the model's commit too, if this is its first file.
func (m *Model) lookUp(ctx context.Context, file string) (d description, err error) {
	client, request, err := m.newRequest(ctx, http.MethodHead, file)
	if err != nil {
		return d, err
	}
	// The hub describes a large file, and another host serves it.
	client.HTTPClient.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if !sameOrigin(next.URL, via[0].URL) || next.Response.Header.Get("X-Linked-Etag") != "" || len(via) >= 10 {
			return http.ErrUseLastResponse
		}
		m.settle(next.Response)
		return nil
	}
	response, err := client.Do(request)
	if err != nil {
		return d, err
	}
	response.Body.Close()
	m.reached = true
	m.settle(response)
	switch status, code := response.StatusCode, response.Header.Get("X-Error-Code"); {
	case status == http.StatusNotFound && m.commit != "" && code == "EntryNotFound":
		_ = writeFile(m.absenceMarker(file), "") // a read-only cache only means asking again
		return d, missingError{m, file}
	case status == http.StatusNotFound && m.commit != "" && code == "": // from a mirror or a proxy, and so not remembered
		return d, missingError{m, file}
	case code == "RevisionNotFound":
		return d, fmt.Errorf("the hub lacks the cached revision; remove %s", m.folder)
	case status == http.StatusNotFound, status == http.StatusUnauthorized, status == http.StatusForbidden:
		return d, fmt.Errorf("%s: there is no such folder, and no such public model (a private one needs HF_TOKEN)", response.Status)
	case status >= http.StatusBadRequest:
		return d, errors.New(response.Status)
	case m.commit == "":
		return d, errors.New("the reply names no commit; is HF_ENDPOINT a model hub?")
	}
	d.tag = strings.Trim(strings.TrimPrefix(cmp.Or(response.Header.Get("X-Linked-Etag"), response.Header.Get("Etag")), "W/"), `"`)
	if d.size, err = strconv.ParseInt(response.Header.Get("X-Linked-Size"), 10, 64); err != nil {
		if d.size = -1; response.StatusCode == http.StatusOK && response.ContentLength > 0 {
			d.size = response.ContentLength
		}
	}
	return d, nil
}

func (m *Model) settle(response *http.Response) {
	m.commit = cmp.Or(m.commit, commitHash.FindString(response.Header.Get("X-Repo-Commit")))
}

func (m *Model) fetch(ctx context.Context, file string, want description) error {
	client, request, err := m.newRequest(ctx, http.MethodGet, file)
	if err != nil {
		return err
	}
	fmt.Fprintf(m.progress, "downloading %s of %s\n", file, m.Name)
	bar := cli.Progress(m.progress, file, want.size)
	defer bar.Clear()
	err = create(m.path(file), func(w *os.File) error {
		t := transfer{w: io.MultiWriter(w, bar), size: want.size}
		request.SetResponseHandler(t.receive)
		client.PrepareRetry = t.resume
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		if response.Body.Close(); response.StatusCode >= http.StatusMultipleChoices {
			return errors.New(response.Status)
		}
		return verify(io.NewSectionReader(w, 0, t.done), file, want.tag)
	})
	if reference := filepath.Join(m.folder, "refs", "main"); err == nil && readCommit(reference) == "" {
		return writeFile(reference, m.commit)
	}
	return err
}

// A transfer is one file's bytes, over as many replies as it takes.
type transfer struct {
	w          io.Writer
	done, size int64
}

func (t *transfer) resume(request *http.Request) error {
	if t.done > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", t.done))
	}
	return nil
}

var errWebPage = errors.New("the reply is a web page, perhaps a proxy's or a login's")

func (t *transfer) receive(response *http.Response) error {
	defer response.Body.Close()
	switch header := response.Header; {
	case response.StatusCode == http.StatusPartialContent && strings.HasPrefix(header.Get("Content-Range"), fmt.Sprintf("bytes %d-", t.done)):
	case response.StatusCode != http.StatusOK:
		return badReply{errors.New(response.Status)}
	case strings.HasPrefix(header.Get("Content-Type"), "text/html"):
		return badReply{errWebPage}
	default: // It starts again from the first byte.
		if _, err := io.CopyN(io.Discard, response.Body, t.done); err != nil {
			return err
		}
	}
	n, err := io.Copy(t.w, response.Body)
	t.done += n
	if _, local := errors.AsType[*os.PathError](err); local {
		return badReply{err}
	}
	if t.size >= 0 && t.done > t.size {
		return badReply{fmt.Errorf("the reply is longer than the file's %d bytes", t.size)}
	}
	if err == nil && t.done < t.size {
		return fmt.Errorf("%w: only %d of %d bytes came", io.ErrUnexpectedEOF, t.done, t.size)
	}
	return err
}

var hexadecimal = regexp.MustCompile(`^[0-9a-f]*$`)

// verify holds a file to its tag or, where a mirror gives no checksum, to its own syntax.
func verify(content *io.SectionReader, file, tag string) error {
	var digest hash.Hash
	switch {
	case len(tag) == 2*sha256.Size && hexadecimal.MatchString(tag):
		digest = sha256.New()
	case len(tag) == 2*sha1.Size && hexadecimal.MatchString(tag):
		digest = sha1.New()
		fmt.Fprintf(digest, "blob %d\x00", content.Size())
	default:
		return checkSyntax(content, file)
	}
	if _, err := io.Copy(digest, content); err != nil {
		return err
	}
	if tag != fmt.Sprintf("%x", digest.Sum(nil)) {
		return errors.New("wrong checksum; try again")
	}
	return nil
}

func checkSyntax(content io.Reader, file string) error {
	limit, isJSON := int64(512), filepath.Ext(file) == ".json"
	if isJSON {
		limit = largestText
	}
	data, err := io.ReadAll(io.LimitReader(content, limit))
	switch {
	case err != nil:
		return err
	case strings.HasPrefix(http.DetectContentType(data), "text/html"):
		return errWebPage
	case isJSON && !json.Valid(data):
		return errors.New("the reply is not whole JSON; try again")
	}
	return nil
}

func create(path string, fill func(*os.File) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, fill)
}

func writeFile(path, content string) error {
	return create(path, func(w *os.File) error {
		_, err := w.WriteString(content)
		return err
	})
}
