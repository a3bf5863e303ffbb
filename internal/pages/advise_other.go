//go:build !linux

package pages

func adviseHugePages([]byte) {}
func Populate([]byte)        {}
