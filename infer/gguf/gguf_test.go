package gguf_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hilo/hilo/infer/gguf"
	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/quant"
)

func tensor(name string, format quant.Format, size int, shape ...int64) modeltest.GGUFTensor {
	return modeltest.GGUFTensor{Name: name, Format: format, Shape: shape, Data: bytes.Repeat([]byte(name[:1]), size)}
}

// sample has every type of value, and tensors of floats, of blocks, and of a format that package quant lacks.
func sample() modeltest.GGUF {
	return modeltest.GGUF{
		Settings: map[string]any{
			"u8": uint8(255), "i8": int8(-1), "u16": uint16(65535), "i16": int16(-2), "u32": uint32(7), "i32": int32(-3),
			"u64": uint64(math.MaxUint64), "i64": int64(-4), "f32": float32(0.5), "f64": 0.1, "bool": true, "text": " a\n",
			"tokens": []string{" ", "", "\xff", "é "}, "scores": []float32{1, -2}, "none": []int32{}, "flags": []bool{true, false},
			"nested": []any{[]int16{1}, []any{[]string{"a"}}},
		},
		Tensors: []modeltest.GGUFTensor{
			tensor("a", quant.F32, 12, 3), tensor("b", quant.Q4_0, 36, 2, 32), tensor("empty", quant.F16, 0, 0, 5),
			tensor("c", 17, 74, 1, 1, 1, 256), tensor("scalar", quant.BF16, 2),
		},
	}
}

func read(data []byte) (*gguf.File, error) { return gguf.Read(bytes.NewReader(data), int64(len(data))) }

func checkTensors(t *testing.T, f *gguf.File, want []modeltest.GGUFTensor) {
	t.Helper()
	if len(f.Tensors) != len(want) {
		t.Fatalf("got %d tensors, want %d", len(f.Tensors), len(want))
	}
	for i, got := range f.Tensors {
		data, err := io.ReadAll(got.Data)
		modeltest.Must(t, err)
		if w := want[i]; got.Name != w.Name || got.Format != w.Format || !slices.Equal(got.Shape, w.Shape) || !bytes.Equal(data, w.Data) {
			t.Errorf("got %v with %q, want %v", got, data, w)
		}
	}
}

func TestEverySourceGivesTheSameFile(t *testing.T) {
	want := sample()
	var archive bytes.Buffer
	inMemory := fstest.MapFS{"models/m.gguf": {Data: want.Bytes()}}
	w := zip.NewWriter(&archive)
	modeltest.Must(t, errors.Join(w.AddFS(inMemory), w.Close()))
	zipped, err := zip.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len()))
	modeltest.Must(t, err)
	for name, open := range map[string]func() (*gguf.File, error){
		"bytes":     func() (*gguf.File, error) { return read(want.Bytes()) },
		"version 2": func() (*gguf.File, error) { return read(patched(want.Bytes(), 4, uint32(2))) },
		"disk":      func() (*gguf.File, error) { return gguf.Open(modeltest.File(t, "m.gguf", want.Bytes())) },
		"fs.FS":     func() (*gguf.File, error) { return gguf.OpenFS(inMemory, "models/m.gguf") },
		"no ReadAt": func() (*gguf.File, error) { return gguf.OpenFS(zipped, "models/m.gguf") },
	} {
		f, err := open()
		modeltest.Must(t, err)
		if !reflect.DeepEqual(f.Metadata, want.Settings) {
			t.Errorf("%s: got %#v", name, f.Metadata)
		}
		checkTensors(t, f, want.Tensors)
		if !f.Has("b") || f.Has("B") || f.Tensors[1].FormatName() != "Q4_0" || f.Tensors[3].FormatName() != "IQ2_XS" {
			t.Errorf("%s: Has or FormatName is wrong", name)
		}
		modeltest.Must(t, errors.Join(f.Close(), f.Close()))
	}
}

func TestAlignment(t *testing.T) {
	content := modeltest.GGUF{
		Settings: map[string]any{"general.alignment": uint32(64)},
		Tensors:  []modeltest.GGUFTensor{tensor("a", quant.F32, 36, 9), tensor("b", quant.F32, 4, 1)},
	}
	data := content.Bytes()
	start := bytes.Index(data, content.Tensors[0].Data)
	f, err := read(slices.Insert(data, start, make([]byte, -start&63)...))
	modeltest.Must(t, err)
	checkTensors(t, f, content.Tensors)
}

func patched(data []byte, at int, value any) []byte {
	binary.Encode(data[at:], binary.LittleEndian, value)
	return data
}

func TestReadNamesTheFault(t *testing.T) {
	with := func(tensors ...modeltest.GGUFTensor) []byte { return modeltest.GGUF{Tensors: tensors}.Bytes() }
	setting := func(key string, value any) []byte {
		return modeltest.GGUF{Settings: map[string]any{key: value}}.Bytes()
	}
	shifted := func(by int) []byte {
		second := tensor("b", quant.F32, 64, 8)
		second.Shift = by
		return with(tensor("a", quant.F32, 64, 16), second)
	}
	var nested any = []uint8{}
	for range 8 {
		nested = []any{nested}
	}
	const valueType = 24 + 8 + 1 // after the counts and a key of one letter
	twoKeys := modeltest.GGUF{Settings: map[string]any{"one": true, "two": true}}.Bytes()
	for _, c := range []struct {
		content []byte
		want    string
	}{
		{nil, "empty"},
		{[]byte("version https://git-lfs.example/spec/v1\n"), "Git LFS"},
		{[]byte("<!DOCTYPE html>"), "web page"},
		{[]byte("tjgg\x03\x00\x00\x00"), "GGML"},
		{modeltest.Safetensors(t), "for safetensors"},
		{patched(with(), 4, uint32(1)), "version 1"},
		{patched(with(), 4, uint32(4)), "version 4"},
		{patched(with(), 4, uint32(3<<24)), "big-endian"},
		{patched(with(), 8, uint64(1<<20+1)), "the limits are"},
		{patched(with(), 16, uint64(1<<16+1)), "the limits are"},
		{patched(setting("k", true), valueType, uint32(13)), `"k": unknown type 13`},
		{patched(setting("k", "text"), valueType+4, uint64(1<<63)), `"k": the file is truncated`},
		{patched(setting("k", []string{"a"}), valueType+8, uint64(1<<61)), "truncated"},
		{patched(setting("k", []int64{1}), valueType+8, uint64(1<<61)), "truncated"},
		{patched(setting("k", []any{}), valueType+8, uint64(1<<61)), "truncated"},
		{setting("k", nested), "nested deeper"},
		{bytes.Replace(twoKeys, []byte("two"), []byte("one"), 1), `"one" appears twice`},
		{setting("general.alignment", uint32(0)), "general.alignment"},
		{setting("general.alignment", uint32(48)), "general.alignment"},
		{setting("general.alignment", "32"), "general.alignment"},
		{setting("split.count", uint16(2)), "split model"},
		{with(tensor("a", 99, 4, 1)), `"a" has the unknown format 99`},
		{with(tensor("a", quant.Q8_0, 34, 2, 16)), "not whole Q8_0 blocks"},
		{with(tensor("a", quant.F32, 4, 1, 1, 1, 1, 1)), "5 dimensions"},
		{with(tensor("a", quant.F32, 4, -1)), "impossible shape"},
		{with(tensor("a", quant.F32, 4, 1<<32, 1<<32)), "impossible shape"},
		{with(tensor("a", quant.F32, 4, 2)), `truncated: tensor "a"`},
		{with(tensor("a", quant.F32, 4, 1), tensor("a", quant.F32, 4, 1)), `two tensors are named "a"`},
		{shifted(-32), `"b" overlaps`},
		{shifted(32), `"b" doesn't start where`},
		{shifted(-65), `truncated: tensor "b"`},
	} {
		_, err := read(c.content)
		modeltest.Refused(t, err, c.want)
	}
}

func TestEveryPrefixIsRefused(t *testing.T) {
	data := sample().Bytes()
	for n := range data {
		if _, err := read(data[:n]); err == nil {
			t.Fatalf("%d of %d bytes were accepted", n, len(data))
		}
		// The file shrinks after its size is taken.
		if _, err := gguf.Read(bytes.NewReader(data[:n/2]), int64(len(data))); err == nil {
			t.Fatalf("a header of %d bytes was accepted", n/2)
		}
	}
}

func TestHeaderLimitCostsNoMemory(t *testing.T) {
	data := patched(modeltest.GGUF{Settings: map[string]any{"k": "text"}}.Bytes(), 24+8+1+4, uint64(256<<20))
	used := modeltest.Allocated(func() {
		_, err := gguf.Read(bytes.NewReader(data), 1<<40)
		modeltest.Refused(t, err, "longer than the limit")
	})
	if used > 1<<20 {
		t.Errorf("allocated %d bytes", used)
	}
}

func partName(i int) string { return fmt.Sprintf("m-%05d-of-00003.gguf", i) }

// split gives the sample's tensors to parts 2 and 3. change may spoil a part.
func split(change func(i int, part *modeltest.GGUF)) fstest.MapFS {
	whole, fsys := sample(), fstest.MapFS{}
	for i, part := range []modeltest.GGUF{{Settings: whole.Settings}, {Tensors: whole.Tensors[:2]}, {Tensors: whole.Tensors[2:]}} {
		if i > 0 {
			part.Settings = map[string]any{}
		}
		part.Settings["split.no"], part.Settings["split.count"], part.Settings["split.tensors.count"] = uint16(i), uint16(3), int32(5)
		change(i+1, &part)
		fsys[partName(i+1)] = &fstest.MapFile{Data: part.Bytes()}
	}
	return fsys
}

// countingFS counts the files that are open.
type countingFS struct {
	fs.FS
	open *int
}

type countedFile struct {
	fs.File
	open *int
}

func (c countingFS) Open(name string) (fs.File, error) {
	file, err := c.FS.Open(name)
	if err != nil {
		return nil, err
	}
	*c.open++
	return countedFile{file, c.open}, nil
}

func (c countedFile) Close() error {
	*c.open--
	return c.File.Close()
}

func TestSplitModel(t *testing.T) {
	fsys := countingFS{split(func(int, *modeltest.GGUF) {}), new(int)}
	for i := 1; i <= 3; i++ {
		f, err := gguf.OpenFS(fsys, partName(i))
		modeltest.Must(t, err)
		checkTensors(t, f, sample().Tensors)
		f.Close()
		if f.Metadata["text"] != " a\n" || *fsys.open != 0 {
			t.Errorf("from part %d: %d files stay open, and the metadata is %v", i, *fsys.open, f.Metadata)
		}
	}
}

func TestSplitModelNamesTheFault(t *testing.T) {
	inLast := func(change func(*modeltest.GGUF)) fstest.MapFS {
		return split(func(i int, part *modeltest.GGUF) {
			if i == 3 {
				change(part)
			}
		})
	}
	missing, cut := inLast(func(*modeltest.GGUF) {}), inLast(func(*modeltest.GGUF) {})
	delete(missing, partName(2))
	cut[partName(3)].Data = cut[partName(3)].Data[:100]
	for want, files := range map[string]fstest.MapFS{
		"part 2 of 3 of a split model": missing,
		partName(3) + ": the":          cut,
		"says that it is part 2 of 3":  inLast(func(p *modeltest.GGUF) { p.Settings["split.no"] = uint16(1) }),
		"says that it is part 3 of 4":  inLast(func(p *modeltest.GGUF) { p.Settings["split.count"] = uint16(4) }),
		"5 tensors in all, but have 4": inLast(func(p *modeltest.GGUF) { p.Tensors = p.Tensors[1:] }),
		`repeats the tensor "a"`:       inLast(func(p *modeltest.GGUF) { p.Tensors[0].Name = "a" }),
	} {
		fsys := countingFS{files, new(int)}
		_, err := gguf.OpenFS(fsys, partName(1))
		modeltest.Refused(t, err, want)
		if *fsys.open != 0 {
			t.Errorf("%s: %d files stay open", want, *fsys.open)
		}
	}
	_, err := gguf.OpenFS(fstest.MapFS{"renamed.gguf": missing[partName(1)]}, "renamed.gguf")
	modeltest.Refused(t, err, "the parts need their names")
}

func TestOpenWantsARegularFile(t *testing.T) {
	_, err := gguf.Open(t.TempDir())
	modeltest.Refused(t, err, "not a regular file")
	if _, err := gguf.Open("absent.gguf"); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "absent.gguf") {
		t.Errorf("got %v", err)
	}
}

// readAll reads a file and its tensors, which must be whole if the file is accepted.
func readAll(t *testing.T, data []byte) error {
	f, err := read(data)
	if err != nil {
		return err
	}
	for _, tensor := range f.Tensors {
		if n, err := io.Copy(io.Discard, tensor.Data); err != nil || n != tensor.Data.Size() {
			t.Fatalf("tensor %q has %d of %d bytes in %q", tensor.Name, n, tensor.Data.Size(), data)
		}
	}
	return nil
}

func TestMutations(t *testing.T) {
	modeltest.Fuzz(t, 10000, sample().Bytes(), modeltest.Extremes, func(data []byte) error { return readAll(t, data) })
}

func FuzzRead(f *testing.F) {
	f.Add(sample().Bytes())
	f.Fuzz(func(t *testing.T, data []byte) { readAll(t, data) })
}
