package infer

import (
	"errors"

	"github.com/hilo/hilo/infer/internal/lifetime"
)

// Errors to test for with [errors.Is]. Most come wrapped in a message that gives the sizes or names involved.
var (
	// ErrTooLong means that a text has more tokens than the model reads. See [Options.Truncate].
	ErrTooLong = errors.New("the text is too long")

	// ErrClosed means that the model was closed, before the call or during it.
	ErrClosed = lifetime.ErrClosed
)
