// Package lifetime lets a model be closed at any moment.
package lifetime

import (
	"errors"
	"sync"

	"github.com/hilo/hilo/nn"
)

// ErrClosed is the error of that name in the packages that have models.
var ErrClosed = errors.New("the model is closed")

// A Lifetime is one model's. Whatever computes on the Pool does so between
// Enter and Leave, and gives up soon after Closing is closed.
type Lifetime struct {
	Pool    *nn.Pool
	Closing chan struct{}

	ownsPool bool
	mutex    sync.Mutex // orders Enter and Close
	users    sync.WaitGroup
}

// New starts a pool if it is given none.
func New(pool *nn.Pool) *Lifetime {
	l := &Lifetime{Pool: pool, ownsPool: pool == nil, Closing: make(chan struct{})}
	if l.ownsPool {
		l.Pool = nn.NewPool(0)
	}
	return l
}

// Enter holds the pool open until Leave, unless it returns ErrClosed.
func (l *Lifetime) Enter() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.IsClosing() {
		return ErrClosed
	}
	l.users.Add(1)
	return nil
}

// Leave ends what Enter began.
func (l *Lifetime) Leave() { l.users.Done() }

// IsClosing reports whether Close has been called.
func (l *Lifetime) IsClosing() bool {
	select {
	case <-l.Closing:
		return true
	default:
		return false
	}
}

// CheckPool returns an error if the pool's owner has closed it too soon. A pool tells that only by a panic.
func (l *Lifetime) CheckPool() (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("Options.Pool is closed, and must stay open until the model is closed")
		}
	}()
	l.Pool.Workers()
	return nil
}

// CatchClosedPool, when deferred, turns the panic of a closed pool into *err.
func (l *Lifetime) CatchClosedPool(err *error) {
	if closed := l.CheckPool(); closed != nil && recover() != nil {
		*err = closed
	}
}

// Close returns once nothing computes any more. It may be called again.
func (l *Lifetime) Close() {
	l.mutex.Lock()
	if !l.IsClosing() {
		close(l.Closing)
	}
	l.mutex.Unlock()

	l.users.Wait()
	if l.ownsPool {
		l.Pool.Close()
	}
}
