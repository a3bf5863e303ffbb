package checkpoint

import (
	"context"
	"fmt"
	"io/fs"
	"os"

	"github.com/hilo/hilo/infer/gguf"
	"github.com/hilo/hilo/infer/hub"
)

// preview reads only the header of a GGUF file on the hub, so that a model that can't run is refused before its download.
func (s *Source) preview(ctx context.Context, remote *hub.Model, file string) (err error) {
	files := &watchedFS{StatFS: remote.Preview(ctx)}
	s.GGUF, err = gguf.OpenFS(files, file)
	if files.uncached {
		s.download = func(ctx context.Context) (*gguf.File, error) { return gguf.OpenFS(remote.FS(ctx), file) }
	}
	return err
}

// A watchedFS notes whether any file that it has opened is not on disk.
type watchedFS struct {
	fs.StatFS
	uncached bool
}

func (w *watchedFS) Open(name string) (fs.File, error) {
	file, err := w.StatFS.Open(name)
	if _, onDisk := file.(*os.File); !onDisk {
		w.uncached = true
	}
	return file, err
}

// completeGGUF downloads a file of which only the header is known. No checksum vouched for that, and the model's settings
// and vocabulary came from it, so it must equal the download's.
func (s *Source) completeGGUF(ctx context.Context) error {
	if s.download == nil {
		return nil
	}
	whole, err := s.download(ctx)
	if err != nil {
		return err
	}
	s.open = append(s.open, whole)
	if describe(whole) != describe(s.GGUF) {
		return fmt.Errorf("%s: the header that was fetched first differs from the download's; try again", s.Name)
	}
	whole.Name = s.Name
	s.GGUF, s.download = whole, nil
	return nil
}

// describe writes out a header, since a NaN among its values would not equal itself.
func describe(f *gguf.File) string {
	text := fmt.Appendf(nil, "%#v", f.Metadata)
	for _, t := range f.Tensors {
		text = fmt.Appendf(text, "%q %d %d", t.Name, t.Format, t.Shape)
	}
	return string(text)
}
