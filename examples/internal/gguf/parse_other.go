//go:build !(unix || windows)

package gguf

import (
	"errors"
	"runtime"
)

func parse(string) (header, error) {
	return header{}, errors.New("GGUF files can't be read on " + runtime.GOOS + ", where their parser doesn't build")
}
