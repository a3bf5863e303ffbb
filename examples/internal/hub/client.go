package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	retries      = 3
	longestWait  = 30 * time.Second // between tries, whatever the server asks for
	longestStall = 10 * time.Second // within a body, which the next try resumes
)

var firstWait = 500 * time.Millisecond

// patience is how long a server may take to answer.
func patience() time.Duration {
	if seconds, err := strconv.ParseFloat(os.Getenv("HF_HUB_DOWNLOAD_TIMEOUT"), 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e6) * float64(time.Second))
	}
	return longestStall
}

func endpoint() string {
	return strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
}

// A badReply is a fault that another try wouldn't mend.
type badReply struct{ error }

// newClient retries what may be a passing fault, and then returns the last reply or error.
func newClient() (*retryablehttp.Client, error) {
	hub, err := url.Parse(endpoint())
	if err != nil {
		return nil, fmt.Errorf("HF_ENDPOINT: %w", err)
	}
	token, err := readToken()
	if err != nil {
		return nil, err
	}
	c := retryablehttp.NewClient()
	c.Logger, c.RetryMax, c.RetryWaitMin, c.ErrorHandler = nil, retries, firstWait, retryablehttp.PassthroughErrorHandler
	c.Backoff = func(least, most time.Duration, try int, r *http.Response) time.Duration {
		return min(retryablehttp.DefaultBackoff(least, most, try, r), longestWait)
	}
	c.CheckRetry = func(ctx context.Context, r *http.Response, err error) (bool, error) {
		if _, bad := errors.AsType[badReply](err); bad {
			return false, nil
		}
		return retryablehttp.DefaultRetryPolicy(ctx, r, err)
	}
	base := c.HTTPClient.Transport.(*http.Transport)
	base.ResponseHeaderTimeout, base.DisableCompression, base.DisableKeepAlives = patience(), true, true
	c.HTTPClient.Transport = transport{base, hub, token, min(base.ResponseHeaderTimeout, longestStall)}
	return c, nil
}

// readToken looks where the Python tools do.
func readToken() (string, error) {
	token := cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"))
	path, err := inHome("HF_TOKEN_PATH", "token")
	if token != "" || err != nil {
		return strings.TrimSpace(token), nil
	}
	data, err := readText(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", fmt.Errorf("reading the token: %w", err)
	}
	return strings.TrimSpace(string(data)), nil
}

// transport shows the token only to the hub's own scheme, host and port, and ends a body that stalls.
type transport struct {
	base  http.RoundTripper
	hub   *url.URL
	token string
	stall time.Duration
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

var errStalled = errors.New("the server stopped sending")

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	if request = request.Clone(ctx); t.token != "" && sameOrigin(request.URL, t.hub) {
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	response, err := t.base.RoundTrip(request)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Body = watchedBody{response.Body, cancel, t.stall}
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
