//go:build !linux

package checkpoint

func adviseHugePages([]byte) {}
