package safetensors

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func fileWith(header string, dataSize int) string {
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(header)))) + header + strings.Repeat("\x01", dataSize)
}

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.safetensors")
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func tensorJSON(name, dtype, shape, offsets string) string {
	return `"` + name + `":{"dtype":"` + dtype + `","shape":` + shape + `,"data_offsets":` + offsets + `}`
}

func object(fields ...string) string { return "{" + strings.Join(fields, ",") + "}" }

var first = tensorJSON("a", "F32", "[2]", "[0,8]")

func TestOpenNamesTheFault(t *testing.T) {
	one := func(dtype, shape, offsets string) string {
		return fileWith(object(tensorJSON("a", dtype, shape, offsets)), 8)
	}
	for _, c := range []struct{ content, want string }{
		{"", "truncated: 0 bytes"},
		{fileWith(object(first), 8)[:20], "truncated: the header"},
		{fileWith(object(first), 7), `truncated: tensor "a"`},
		{fileWith(object(first), 9), "oversized: 1 bytes"},
		{strings.Repeat("\xff", 16), "claims a header of 18446744073709551615"},
		{"version https://git-lfs.example/spec/v1\n", "Git LFS"},
		{"PK\x03\x04\x00\x00\x08\x08", "zip archive"},
		{"GGUF\x03\x00\x00\x00", "GGUF"},
		{fileWith("", 0), "not JSON"},
		{fileWith(object(first)+"x", 8), "not JSON"},
		{fileWith("[]", 0), "not a JSON object"},
		{fileWith("null", 0), "not a JSON object"},
		{fileWith("{\"\xff\":1}", 0), "not UTF-8"},
		{fileWith(`{"__metadata__":{"step":1}}`, 0), "metadata"},
		{fileWith(`{"a":1}`, 0), `tensor "a"`},
		{fileWith(`{"a":null}`, 0), `tensor "a"`},
		{fileWith(object(first, first), 8), "appears twice"},
		{fileWith(object(first, tensorJSON("b", "F32", "[2]", "[4,12]")), 12), "overlaps"},
		{fileWith(object(first, tensorJSON("b", "F32", "[2]", "[12,20]")), 20), "gap of 4"},
		{one("F31", "[2]", "[0,8]"), "unknown dtype"},
		{one("F32", "null", "[0,4]"), "no shape"},
		{one("F32", "[3]", "[0,8]"), "needs 96 bits"},
		{one("F4", "[17]", "[0,8]"), "needs 68 bits"},
		{one("F32", "[2.5]", "[0,8]"), "2.5"},
		{one("F32", "[-1,-2]", "[0,8]"), "impossible shape"},
		{one("F32", "[2,4611686018427387905]", "[0,8]"), "impossible shape"},
		{one("F32", "[2]", "[8,0]"), "data_offsets"},
		{one("F32", "[2]", "[-8,0]"), "data_offsets"},
		{one("F32", "[2]", "[0]"), "data_offsets"},
		{one("F32", "[2]", "[0,8,8]"), "data_offsets"},
		{one("U8", "[1000000000000000]", "[0,1000000000000000]"), "truncated"},
	} {
		path := save(t, c.content)
		if _, err := Open(path); err == nil || !strings.Contains(strings.TrimPrefix(err.Error(), path), c.want) {
			t.Errorf("%q: got %v, want %q", c.content, err, c.want)
		}
	}
}

func TestOpenOrdersTensorsByOffset(t *testing.T) {
	header := object(tensorJSON("scalar", "I16", "[]", "[8,10]"), tensorJSON("empty", "F16", "[4,0]", "[8,8]"), first)
	f, err := Open(save(t, fileWith(header+"  ", 10)))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for i, want := range []struct {
		name string
		size int64
	}{{"a", 8}, {"empty", 0}, {"scalar", 2}} {
		if got := f.Tensors[i]; got.Name != want.name || got.Size() != want.size {
			t.Errorf("tensor %d is %q with %d bytes, want %v", i, got.Name, got.Size(), want)
		}
	}
}

func TestPiecesNoticesAFileThatShrinks(t *testing.T) {
	content := fileWith(object(first), 8)
	path := save(t, content)
	f, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if err := os.Truncate(path, int64(len(content)-1)); err != nil {
		t.Fatal(err)
	}
	if err := f.Tensors[0].Pieces(make([]byte, 8), func([]byte) error { return nil }); err == nil {
		t.Error("no error")
	}
}

func TestHeaderKeepsItsSize(t *testing.T) {
	value := strings.Repeat("<&\u2028", 1000) + `\u2029`
	var content strings.Builder
	if err := Write(&content, map[string]string{"note": value}); err != nil {
		t.Fatal(err)
	}
	path := save(t, content.String())
	f, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if info, _ := os.Stat(path); f.Metadata["note"] != value || info.Size() > int64(len(value))+64 {
		t.Errorf("%d bytes became %d, or changed", len(value), info.Size())
	}
}
