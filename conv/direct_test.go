package conv

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
)

// PackDirectly is Pack with the direct method, whichever Pack would choose.
func PackDirectly[W nn.Weight](w hilo.Matrix[W], ky, kx, groups int) *Filter {
	f := Pack(w, ky, kx, groups)
	f.method = packDirect(w, f)
	return f
}
