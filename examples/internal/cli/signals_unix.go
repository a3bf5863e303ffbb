//go:build unix

package cli

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
)

// stopSignals returns the signals that ask for a clean stop, less those ignored, as under nohup.
// It also keeps a closed pipe from killing "convert ... | head" with its file half written.
func stopSignals() []os.Signal {
	signal.Ignore(syscall.SIGPIPE)
	return append(slices.DeleteFunc([]os.Signal{os.Interrupt, syscall.SIGHUP}, signal.Ignored), syscall.SIGTERM)
}
