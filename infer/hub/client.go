package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// patience is how long a server may take to answer, unless a variable says otherwise. It is also the longest
// pause within a body, which the next try resumes.
const patience = 10 * time.Second

// network keeps no idle connections, so that nothing outlives a download.
var network = &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, DisableKeepAlives: true}

// A client makes single requests for one model's files.
type client struct {
	hub          *url.URL
	model, token string
}

func newClient(model, token string) (*client, error) {
	hub, err := endpoint()
	if err != nil {
		return nil, err
	}
	if token == "" {
		token, err = userToken()
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the token holds a space or another character that no token has")
	}
	return &client{hub, model, token}, err
}

func (c *client) newRequest(ctx context.Context, method, revision, file string) (*http.Request, error) {
	path := url.URL{Path: fmt.Sprintf("/%s/resolve/%s/%s", c.model, revision, file)}
	return http.NewRequestWithContext(ctx, method, c.hub.String()+path.EscapedPath(), nil)
}

// head passes the commit of each reply to settle.
func (c *client) head(ctx context.Context, revision, file string, settle func(commit string) string) (*http.Response, error) {
	request, err := c.newRequest(ctx, http.MethodHead, revision, file)
	if err != nil {
		return nil, err
	}
	// The hub describes a large file, and another host serves it.
	response, err := c.do(request, func(next *http.Request, via []*http.Request) error {
		settle(next.Response.Header.Get("X-Repo-Commit"))
		if !sameOrigin(next.URL, c.hub) || next.Response.Header.Get("X-Linked-Etag") != "" || len(via) >= 10 {
			return http.ErrUseLastResponse
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	settle(response.Header.Get("X-Repo-Commit"))
	return response, response.Body.Close()
}

// toTheEnd is the length of a request for all the rest of a file.
const toTheEnd = -1

// get asks for so many of a file's bytes, from one on.
func (c *client) get(ctx context.Context, d description, from, length int64) (*http.Response, error) {
	request, err := c.newRequest(ctx, http.MethodGet, d.commit, d.file)
	if err != nil {
		return nil, err
	}
	if length != toTheEnd {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", from, from+length-1))
	} else if from > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", from))
	}
	return c.do(request, nil)
}

// do returns a passingFault in place of a reply that another try may better.
func (c *client) do(request *http.Request, redirect func(*http.Request, []*http.Request) error) (*http.Response, error) {
	response, err := (&http.Client{Transport: c, CheckRedirect: redirect}).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		host := c.hub.Host
		if address, err := url.Parse(failure.URL); err == nil {
			host = address.Host // and no more, since a signed address is a secret
		}
		return nil, passingFault{error: fmt.Errorf("%s: %w", host, failure.Err)}
	}
	if err != nil {
		return nil, err
	}
	if fault := faultOf(response); fault != nil {
		response.Body.Close()
		return nil, fault
	}
	return response, nil
}

// refusal says what to do about an error's status.
func (c *client) refusal(response *http.Response) error {
	remedy := `set HF_TOKEN, or run "hf auth login"`
	if c.token != "" {
		remedy = "check that your token is valid and may read it"
	} else if isTrue("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		remedy = "unset HF_HUB_DISABLE_IMPLICIT_TOKEN, which holds your token back"
	}
	switch status := response.StatusCode; {
	case response.Header.Get("X-Error-Code") == "GatedRepo":
		page := url.URL{Scheme: c.hub.Scheme, Host: c.hub.Host, Path: c.hub.Path + "/" + c.model}
		return fmt.Errorf("the model is gated: accept its terms at %s and wait for access; then %s", &page, remedy)
	case status == http.StatusNotFound, status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("%s: there is no such folder, and no such public model (for a private one, %s)", response.Status, remedy)
	}
	return errors.New(response.Status)
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

var (
	errSilent  = errors.New("the server doesn't answer")
	errStalled = errors.New("the server stopped sending")
)

// RoundTrip shows the token only to the hub's own scheme, host and port, and gives up on a server that falls silent.
func (c *client) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	request = request.Clone(ctx)
	if c.token != "" && sameOrigin(request.URL, c.hub) {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	limit := cmp.Or(seconds("HF_HUB_DOWNLOAD_TIMEOUT"), patience)
	if request.Method == http.MethodHead {
		limit = cmp.Or(seconds("HF_HUB_ETAG_TIMEOUT"), limit)
	}
	timer := time.AfterFunc(limit, func() { cancel(errSilent) })
	response, err := network.RoundTrip(request)
	timer.Stop()
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Body = watchedBody{response.Body, cancel, min(limit, patience)}
	return response, nil
}

type watchedBody struct {
	io.ReadCloser
	cancel context.CancelCauseFunc
	stall  time.Duration
}

func (b watchedBody) Read(p []byte) (int, error) {
	defer time.AfterFunc(b.stall, func() { b.cancel(errStalled) }).Stop()
	return b.ReadCloser.Read(p)
}

func (b watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
