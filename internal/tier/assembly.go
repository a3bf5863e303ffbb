//go:build (amd64 || arm64) && !purego

package tier

// HasAssembly reports whether this build has any tier but the scalar one.
const HasAssembly = true
