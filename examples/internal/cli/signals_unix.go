//go:build unix

package cli

import (
	"os"
	"syscall"
)

// SIGPIPE is here so that "convert ... | head" still removes its temporary file.
var stopSignals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE}
