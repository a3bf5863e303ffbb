package infer

import (
	"sync"

	"github.com/hilo/hilo/nn"
)

// A lifetime lets a model be closed at any moment. Whatever computes on the pool does so between
// enter and leave, and gives up soon after closing is closed.
type lifetime struct {
	pool     *nn.Pool
	ownsPool bool
	closing  chan struct{}

	mutex sync.Mutex // orders enter and close
	users sync.WaitGroup
}

// newLifetime starts a pool if it is given none.
func newLifetime(pool *nn.Pool) *lifetime {
	l := &lifetime{pool: pool, ownsPool: pool == nil, closing: make(chan struct{})}
	if l.ownsPool {
		l.pool = nn.NewPool(0)
	}
	return l
}

// enter holds the pool open until leave, unless it returns ErrClosed.
func (l *lifetime) enter() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.isClosing() {
		return ErrClosed
	}
	l.users.Add(1)
	return nil
}

func (l *lifetime) leave() { l.users.Done() }

func (l *lifetime) isClosing() bool {
	select {
	case <-l.closing:
		return true
	default:
		return false
	}
}

// close returns once nothing computes any more. It may be called again.
func (l *lifetime) close() {
	l.mutex.Lock()
	if !l.isClosing() {
		close(l.closing)
	}
	l.mutex.Unlock()

	l.users.Wait()
	if l.ownsPool {
		l.pool.Close()
	}
}
