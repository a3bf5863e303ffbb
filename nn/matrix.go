package nn

import "github.com/hilo/hilo"

// Weight is the formats of weights and caches.
type Weight interface{ float32 | hilo.Half }

// Matrix is [hilo.Matrix].
type Matrix[T any] = hilo.Matrix[T]
