//go:build !linux && !darwin

package kerneltest

import "testing"

func guardedPages(t testing.TB, size int) []byte {
	t.Log("guard pages are skipped on this system")
	return make([]byte, (size/4096+1)*4096)
}
