package gguf

import (
	"fmt"
	"io/fs"
	"reflect"
	"regexp"
	"strconv"
)

// partName is how llama-gguf-split names its files, as in model-00001-of-00003.gguf.
var partName = regexp.MustCompile(`(?s)^(.*)-\d{5}-of-(\d{5})(\.(?i:gguf))$`)

// count returns a key's integer, or -1 if it has none.
func (f *File) count(key string) int64 {
	switch v := reflect.ValueOf(f.Metadata[key]); {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return int64(v.Uint())
	}
	return -1
}

func (f *File) isPart() bool { return f.count("split.count") > 1 }

// openSplit joins all parts' tensors under the first part's metadata.
func openSplit(fsys fs.FS, name string) (*File, error) {
	match := partName.FindStringSubmatch(name)
	if match == nil || match[2] == "00000" {
		return nil, fmt.Errorf("%s is one part of a split model; the parts need their names, such as model-00001-of-00003.gguf", name)
	}
	parts, _ := strconv.Atoi(match[2])
	whole := &File{Name: name}
	seen := map[string]bool{}
	for i := range parts {
		part := fmt.Sprintf("%s-%05d-of-%05d%s", match[1], i+1, parts, match[3])
		if err := whole.addPart(fsys, part, i, parts, seen); err != nil {
			whole.Close()
			return nil, fmt.Errorf("part %d of %d of a split model: %w", i+1, parts, err)
		}
	}
	if want := whole.count("split.tensors.count"); want >= 0 && want != int64(len(whole.Tensors)) {
		whole.Close()
		return nil, fmt.Errorf("%s: the parts should have %d tensors in all, but have %d", name, want, len(whole.Tensors))
	}
	return whole, nil
}

func (f *File) addPart(fsys fs.FS, name string, index, parts int, seen map[string]bool) error {
	part, err := openPart(fsys, name)
	if err != nil {
		return err
	}
	f.closers = append(f.closers, part)
	if part.count("split.no") != int64(index) || part.count("split.count") != int64(parts) {
		return fmt.Errorf("%s says that it is part %d of %d", name, part.count("split.no")+1, max(part.count("split.count"), 1))
	}
	if index == 0 {
		f.Metadata = part.Metadata
	}
	for _, t := range part.Tensors {
		if seen[t.Name] {
			return fmt.Errorf("%s repeats the tensor %q", name, t.Name)
		}
		seen[t.Name] = true
	}
	f.Tensors = append(f.Tensors, part.Tensors...)
	return nil
}
