package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hilo/hilo/infer/internal/files"
)

// Load reads the tokenizer of a model's folder, as transformers does: tokenizer.json or else SentencePiece's tokenizer.model, and
// then tokenizer_config.json, chat_template.jinja and their older forms where they exist. For a folder on disk, pass [os.DirFS].
func Load(folder fs.FS, o Options) (*Tokenizer, error) {
	s, source := new(spec), "tokenizer.json"
	missing := readJSON(folder, source, s)
	if optional(missing) != nil {
		return nil, missing
	}
	c, err := readConfig(folder)
	if err != nil {
		return nil, err
	}
	if missing != nil {
		source = pieceFileName
		s, err = readPieceFile(folder, c)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; for a tokenizer in another form, %s", missing, saveAgain)
	}
	if err != nil {
		return nil, err
	}
	if err := c.apply(s, o.idLimit()); err != nil {
		return nil, fmt.Errorf("tokenizer_config.json: %w", err)
	}
	t, err := build(s, o)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	if source == pieceFileName {
		t.frameBySettings(c)
	}
	t.SpecialTokens = c.specialTokens()
	t.MaxTokens = c.tokenLimit()
	if c.inputNames != nil && !slices.Contains(c.inputNames, "token_type_ids") {
		for i := range t.pair {
			t.pair[i].typeID = 0
		}
	}
	if err := t.readTemplates(folder, c.templates); err != nil {
		return nil, err
	}
	t.Ends = t.endsOfTurn()
	return t, nil
}

// Parse reads the contents of a tokenizer.json alone, as Python's Tokenizer.from_str does, but doesn't take on its padding
// or its truncation. [Tokenizer.Frame] cuts a text.
func Parse(tokenizerJSON []byte, o Options) (*Tokenizer, error) {
	data, err := asText("tokenizer.json", tokenizerJSON)
	if err != nil {
		return nil, err
	}
	var s spec
	if err := json.Unmarshal(data, &s); err != nil {
		return nil, fmt.Errorf("tokenizer.json: %w", err)
	}
	t, err := build(&s, o)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.json: %w", err)
	}
	return t, nil
}

// readTemplates prefers files to the templates of tokenizer_config.json.
func (t *Tokenizer) readTemplates(folder fs.FS, inConfig templates) error {
	usual, err := readText(folder, "chat_template.jinja")
	// Offline, a cache may not know of the file. A model that closes every text with a token is an encoder, and needs none.
	isSettled := inConfig.usual != "" || len(t.suffix) > 0
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, files.ErrNotCached) && isSettled {
		t.ChatTemplate, t.toolTemplate = inConfig.usual, inConfig.withTools
		return nil
	}
	if err != nil {
		return err
	}
	withTools, err := readText(folder, "additional_chat_templates/tool_use.jinja")
	t.ChatTemplate, t.toolTemplate, t.toolTemplateErr = string(usual), string(withTools), optional(err)
	return nil
}

func optional(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func readJSON(folder fs.FS, name string, into any) error {
	data, err := readText(folder, name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func readText(folder fs.FS, name string) ([]byte, error) {
	data, err := readFile(folder, name)
	if err != nil {
		return nil, err
	}
	return asText(name, data)
}

func readFile(folder fs.FS, name string) ([]byte, error) {
	file, err := files.Open(folder, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := checkSize(name, file.Size()); err != nil {
		return nil, err
	}
	data := make([]byte, file.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if bytes.HasPrefix(data, []byte("version https://git-lfs")) {
		return nil, fmt.Errorf("%s is only a Git LFS pointer; fetch the file with git lfs pull", name)
	}
	return data, nil
}

func checkSize(name string, size int64) error {
	if size > largestFile {
		return fmt.Errorf("%s has %d bytes, and the limit is %d", name, size, largestFile)
	}
	return nil
}

// asText returns UTF-8, from UTF-8 or from what a byte order mark says. It names the line of a file in another encoding.
func asText(name string, data []byte) ([]byte, error) {
	if err := checkSize(name, int64(len(data))); err != nil {
		return nil, err
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	isText := func(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }
	if isText(data) {
		return data, nil
	}
	number := 1
	for line := range bytes.Lines(data) {
		if !isText(line) {
			break
		}
		number++
	}
	return nil, fmt.Errorf("%s:%d: the file is in another encoding or is not a text file; save it as UTF-8", name, number)
}
