package onnx

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hilo/hilo/infer/internal/lifetime"
)

// Errors to test for with [errors.Is].
var (
	// ErrUnsupported means that a model needs what this package lacks. It comes as an [UnsupportedError].
	ErrUnsupported = errors.New("unsupported")

	// ErrInput means that a run's inputs are not what the model takes. The message says what it does take.
	ErrInput = errors.New("unsuitable input")

	// ErrClosed means that the model was closed, before the call or during it. It is the same as package infer's.
	ErrClosed = lifetime.ErrClosed
)

// An UnsupportedError describes a model that can't run.
type UnsupportedError struct {
	// Problems has every operator, opset, type and attribute that is lacking, each with a node that needs it.
	Problems []string

	// Inputs and Outputs are as the file declares them.
	Inputs, Outputs []Info
}

func (e *UnsupportedError) Error() string {
	return fmt.Sprintf("%v: %s", ErrUnsupported, strings.Join(e.Problems, "; "))
}

// Unwrap returns [ErrUnsupported].
func (e *UnsupportedError) Unwrap() error { return ErrUnsupported }
