//go:build !amd64

package main

// Weaviate's kernels have other names on each architecture, and only those of amd64 are timed.

func (b *bench) weaviateOnBytes(metric, []uint8, []uint8) []peer { return nil }
func (b *bench) weaviateOnBits(_, _ []uint64) []peer             { return nil }
