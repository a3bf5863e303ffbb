package hub

import (
	"context"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"sync"
	"time"
)

// Preview is [Model.FS] for a look at the start of a large file, such as a header that says whether the rest is of any use.
// A file that is on disk is opened there. Of any other, only the bytes that are read are fetched, with some that follow them.
// Those are not kept in the cache, and no checksum vouches for them. Its files are also an [io.ReaderAt].
func (m *Model) Preview(ctx context.Context) fs.StatFS {
	return &previewFS{whole: modelFS{ctx, m}, files: map[string]*remoteFile{}}
}

type previewFS struct {
	whole modelFS

	mutex sync.Mutex
	files map[string]*remoteFile
}

func (p *previewFS) Open(name string) (fs.File, error) {
	switch file, err := p.find(name); {
	case err != nil:
		return nil, err
	case file == nil:
		return p.whole.Open(name)
	default:
		return openRemoteFile{io.NewSectionReader(file, 0, file.size), file}, nil
	}
}

func (p *previewFS) Stat(name string) (fs.FileInfo, error) {
	switch file, err := p.find(name); {
	case err != nil:
		return nil, err
	case file == nil:
		return p.whole.Stat(name)
	default:
		return file, nil
	}
}

// find returns nil for a file that is left to the whole model's FS. So is one whose size the hub doesn't tell.
func (p *previewFS) find(name string) (*remoteFile, error) {
	ctx, r := p.whole.ctx, p.whole.model.remote
	if r == nil || !isValid(name) || !filepath.IsLocal(name) || ctx.Err() != nil || r.knows(name) {
		return nil, nil
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.files[name] == nil {
		d, err := r.ask(ctx, name)
		if err != nil || d.size < 0 {
			return nil, err
		}
		p.files[name] = &remoteFile{description: d, ctx: ctx, remote: r}
	}
	return p.files[name], nil
}

// knows reports whether the cache has the file, or says that there is none.
func (r *remote) knows(file string) bool {
	commit := r.revision()
	return commit != "" && (exists(r.cache.file(commit, file)) || r.cache.lacks(commit, file))
}

// A remoteFile keeps the bytes that it fetched last. Each fetch is twice as long as the one before, up to a limit, so a long header
// takes few requests.
type remoteFile struct {
	description
	ctx    context.Context
	remote *remote

	mutex sync.Mutex
	start int64
	bytes []byte
}

const shortestFetch, longestFetch = 1 << 20, 16 << 20

// ReadAt is asked only for bytes within the file.
func (f *remoteFile) ReadAt(dst []byte, offset int64) (n int, err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for n < len(dst) {
		at := offset + int64(n)
		if at < f.start || at >= f.start+int64(len(f.bytes)) {
			if err := f.fetch(at); err != nil {
				return n, f.remote.failed(f.ctx, f.file, err)
			}
		}
		n += copy(dst[n:], f.bytes[at-f.start:])
	}
	return n, nil
}

// fetch gets at least one byte. A reply that is cut short has still made progress.
func (f *remoteFile) fetch(from int64) error {
	c, err := newClient(f.remote.name, f.remote.options.Token)
	if err != nil {
		return err
	}
	buffer := make([]byte, min(int64(max(2*len(f.bytes), shortestFetch)), longestFetch, f.size-from))
	for tried := (retrier{most: mostTries}); ; {
		n, err := f.receive(c, buffer, from)
		if n > 0 {
			f.start, f.bytes = from, buffer[:n]
			return nil
		}
		if err := tried.wait(f.ctx, err, func(wait time.Duration) { f.remote.report(f.file, 0, f.size, wait) }); err != nil {
			return err
		}
	}
}

func (f *remoteFile) receive(c *client, dst []byte, from int64) (int, error) {
	response, err := c.get(f.ctx, f.description, from, int64(len(dst)))
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if err := c.seek(response, f.description, from); err != nil {
		return 0, err
	}
	n, err := io.ReadFull(response.Body, dst)
	if err != nil {
		return n, passingFault{error: err}
	}
	return n, nil
}

// A remoteFile is its own fs.FileInfo.

func (f *remoteFile) Name() string       { return path.Base(f.file) }
func (f *remoteFile) Size() int64        { return f.size }
func (f *remoteFile) Mode() fs.FileMode  { return 0o444 }
func (f *remoteFile) ModTime() time.Time { return time.Time{} }
func (f *remoteFile) IsDir() bool        { return false }
func (f *remoteFile) Sys() any           { return nil }

type openRemoteFile struct {
	*io.SectionReader
	info fs.FileInfo
}

func (f openRemoteFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f openRemoteFile) Close() error               { return nil }
