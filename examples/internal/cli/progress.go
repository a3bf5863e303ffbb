package cli

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/hilo/hilo/infer/hub"
)

// Progress returns a bar that counts to total, or a spinner if total is not positive. It draws
// only on a terminal, so logs stay clean. Finish or Clear erases it.
func Progress(w io.Writer, label string, total int64) *progressbar.ProgressBar {
	if total <= 0 {
		total = -1
	}
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		w = io.Discard
	}
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(w),
		progressbar.OptionSetDescription(label),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionClearOnFinish())
}

// downloading is the bar of a file that isn't whole yet. Main erases it before it prints an error.
var downloading atomic.Pointer[progressbar.ProgressBar]

// Downloads returns a callback that names each file as its download starts, and shows how far that has come.
func Downloads(w io.Writer) func(hub.Progress) {
	var file string
	var bar *progressbar.ProgressBar
	return func(p hub.Progress) {
		if p.Wait > 0 {
			eraseDownload()
			fmt.Fprintf(w, "the hub limits the rate of requests; waiting %v for %s\n", p.Wait.Round(time.Second), p.File)
			return
		}
		if name := p.File + " of " + p.Model; name != file {
			fmt.Fprintln(w, "downloading", name)
			file, bar = name, Progress(w, p.File, p.Total)
		}
		downloading.Store(bar)
		bar.Set64(p.Done)
		if p.Done == p.Total {
			eraseDownload()
		}
	}
}

func eraseDownload() {
	if bar := downloading.Swap(nil); bar != nil {
		bar.Clear()
	}
}
