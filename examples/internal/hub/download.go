package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hilo/hilo/examples/internal/atomicfile"
	"github.com/hilo/hilo/examples/internal/cli"
)

func (m *Model) download(ctx context.Context, file string) error {
	if slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(os.Getenv("HF_HUB_OFFLINE"))) {
		return fmt.Errorf("%s of %s is not in the cache, and HF_HUB_OFFLINE is set", file, m.Name)
	}
	tag, err := m.lookUp(ctx, file)
	if err == nil {
		err = m.fetch(ctx, file, tag)
	}
	if Optional(err) != nil {
		return fmt.Errorf("downloading %s of %s: %w", file, m.Name, err)
	}
	return err
}

func (m *Model) request(ctx context.Context, client *http.Client, method, file string) (*http.Response, error) {
	endpoint := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	url := fmt.Sprintf("%s/%s/resolve/%s/%s", endpoint, m.Name, cmp.Or(m.commit, "main"), file)
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return nil, err
	}
	if token := os.Getenv("HF_TOKEN"); token != "" {
		request.Header.Set("Authorization", "Bearer "+token) // net/http drops it on a redirect to another domain
	}
	return client.Do(request)
}

// hubOnly stops at a redirect to another host: the hub describes a large file, and a CDN serves it.
var hubOnly = &http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
	if next.URL.Host != via[0].URL.Host || len(via) >= 10 {
		return http.ErrUseLastResponse
	}
	return nil
}}

// lookUp returns a file's tag, and settles the model's commit if this is its first file.
func (m *Model) lookUp(ctx context.Context, file string) (tag string, err error) {
	response, err := m.request(ctx, hubOnly, http.MethodHead, file)
	if err != nil {
		return "", err
	}
	response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusNotFound && m.commit != "":
		_ = writeFile(m.absenceMarker(file), "") // a read-only cache only means asking again
		return "", missingError{m.Name, file}
	case status == http.StatusNotFound, status == http.StatusUnauthorized, status == http.StatusForbidden:
		return "", fmt.Errorf("%s: there is no such folder, and no such public model (a private one needs HF_TOKEN)", response.Status)
	case status >= http.StatusBadRequest:
		return "", errors.New(response.Status)
	}
	if m.commit == "" {
		if m.commit = commitHash.FindString(response.Header.Get("X-Repo-Commit")); m.commit == "" {
			return "", errors.New("the reply names no commit; is HF_ENDPOINT a model hub?")
		}
		err = writeFile(filepath.Join(m.folder, "refs", "main"), m.commit)
	}
	return strings.Trim(cmp.Or(response.Header.Get("X-Linked-Etag"), response.Header.Get("Etag")), `"`), err
}

func (m *Model) fetch(ctx context.Context, file, tag string) error {
	response, err := m.request(ctx, http.DefaultClient, http.MethodGet, file)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	fmt.Fprintf(m.progress, "downloading %s of %s\n", file, m.Name)
	bar := cli.Progress(m.progress, file, response.ContentLength)
	defer bar.Clear()
	return create(m.path(file), func(w io.Writer) error {
		digest := sha256.New()
		if _, err := io.Copy(io.MultiWriter(w, digest, bar), response.Body); err != nil {
			return err
		}
		// A large file's tag is its SHA-256.
		if len(tag) == 2*sha256.Size && tag != fmt.Sprintf("%x", digest.Sum(nil)) {
			return errors.New("wrong checksum; try again")
		}
		return nil
	})
}

func create(path string, fill func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, fill)
}

func writeFile(path, content string) error {
	return create(path, func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	})
}
