package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

const (
	mostTries   = 5               // in a row, with no new bytes
	longestWait = 6 * time.Minute // the hub counts requests in windows of five
)

// firstWait doubles with each try.
var firstWait = 500 * time.Millisecond

// A passingFault may be gone at the next try.
type passingFault struct {
	error
	limited bool          // by the hub, for too many requests
	wait    time.Duration // what it asked for, if it did
}

func (f passingFault) Unwrap() error { return f.error }

func isPassing(err error) bool {
	_, passing := errors.AsType[passingFault](err)
	return passing
}

func isRateLimit(err error) bool {
	fault, _ := errors.AsType[passingFault](err)
	return fault.limited
}

// faultOf returns a passingFault for a busy or broken server's reply, and otherwise nil.
func faultOf(response *http.Response) error {
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests:
		return passingFault{errors.New(response.Status), true, askedWait(response.Header)}
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		return passingFault{error: errors.New(response.Status)}
	}
	return nil
}

// untilReset finds the seconds in a RateLimit header such as `"resolvers";r=0;t=55`, for a quota with nothing remaining.
var untilReset = regexp.MustCompile(`;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)`)

func askedWait(header http.Header) time.Duration {
	asked := header.Get("Retry-After")
	if match := untilReset.FindStringSubmatch(header.Get("RateLimit")); match != nil {
		asked = match[1]
	}
	if n, err := strconv.ParseUint(asked, 10, 32); err == nil {
		return time.Duration(n) * time.Second
	}
	if date, err := http.ParseTime(asked); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}

// A retrier counts failures in a row.
type retrier struct{ most, failures int }

// wait returns nil when it is time to try again, and an error if there is no point. It announces a wait that the hub asks for.
func (r *retrier) wait(ctx context.Context, failure error, announce func(time.Duration)) error {
	r.failures++
	fault, passing := errors.AsType[passingFault](failure)
	if !passing || r.failures >= r.most || ctx.Err() != nil {
		return failure
	}
	if fault.wait > longestWait {
		return fmt.Errorf("%w: the hub asks to wait for %v; a token raises its limit", failure, fault.wait.Round(time.Second))
	}
	if fault.wait > 0 {
		announce(fault.wait)
	}
	return sleep(ctx, fault.wait+firstWait<<(r.failures-1))
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
