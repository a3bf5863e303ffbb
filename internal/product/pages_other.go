//go:build !linux

package product

func adviseHugePages([]byte) {}
func populate([]byte)        {}
