package kerneltest

import (
	"testing"

	"github.com/hilo/hilo/internal/pool"
)

// Pool converts to an nn.Pool. It cuts calls for all its workers, however few processors the machine has.
func Pool(t testing.TB, workers int) *pool.Pool {
	p := pool.NewEager(workers)
	t.Cleanup(p.Close)
	return p
}
