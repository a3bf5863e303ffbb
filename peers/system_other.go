//go:build !linux

package main

import (
	"errors"
	"os"
	"os/exec"
	"time"
)

var errNeedsLinux = errors.New("C and Python peers need Linux")

// Go starts an allocation of this size on a page boundary.
func mapArena(size int) (*os.File, []byte, error) { return nil, make([]byte, size), nil }

func startChild(*exec.Cmd, *os.File) error { return errNeedsLinux }
func suspend(*os.Process) error            { return errNeedsLinux }
func resume(*os.Process) error             { return errNeedsLinux }

func processTime() (time.Duration, error) { return 0, errors.New("CPU time needs Linux") }

func holdToCore([]int, int) (release func()) { return func() {} }
