// Tokenize reads a JSON list on standard input, and prints a JSON list with a result for each item. The scripts in
// peers/models use it to hold packages tokenizer and chat against Python's libraries.
//
//	tokenize [-mode MODE] [-limit N] MODEL
//
// MODEL is a folder, a name on Hugging Face, a tokenizer.json or a GGUF file. An item that fails gives {"error": "..."}.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/hilo/hilo/infer/gguf"
	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/chat"
	"github.com/hilo/hilo/infer/tokenizer"
)

var (
	mode = flag.String("mode", "encode", `what an item is, and what it gives:
encode: a text; its ids
plain:  a text; its bare ids, with no control token
pair:   two texts; their ids and their type ids
decode: ids; their text
ends:   anything; the ids that end a text
chat:   {"template", "messages", "variables"}; the ids
load:   anything; the seconds that loading the tokenizer took
time:   a list of texts; the seconds that encoding them all takes, at best`)
	limit = flag.Int("limit", 0, "truncate to this many ids, in the modes encode and pair")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(flag.Arg(0)); err != nil {
		log.Fatal("tokenize: ", err)
	}
}

func run(model string) error {
	start := time.Now()
	t, err := open(model)
	loading := time.Since(start)
	if err != nil {
		return err
	}
	switch *mode {
	case "encode":
		return each(t, encode)
	case "plain":
		return each(t, func(t *tokenizer.Tokenizer, text string) (any, error) {
			return t.EncodeParts(tokenizer.Part{Text: text, Plain: true})
		})
	case "pair":
		return each(t, encodePair)
	case "decode":
		return each(t, func(t *tokenizer.Tokenizer, ids []int) (any, error) { return t.Decode(ids), nil })
	case "ends":
		return each(t, func(t *tokenizer.Tokenizer, _ any) (any, error) { return t.Ends, nil })
	case "chat":
		return each(t, encodeChat)
	case "load":
		return each(t, func(*tokenizer.Tokenizer, any) (any, error) { return loading.Seconds(), nil })
	case "time":
		return each(t, timeEncoding)
	}
	return fmt.Errorf("unknown mode %q", *mode)
}

func open(name string) (*tokenizer.Tokenizer, error) {
	switch filepath.Ext(name) {
	case ".gguf":
		file, err := gguf.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return tokenizer.FromGGUF(file, tokenizer.Options{})
	case ".json":
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		return tokenizer.Parse(data, tokenizer.Options{})
	}
	model, err := hub.Open(name, hub.Options{})
	if err != nil {
		return nil, err
	}
	return tokenizer.Load(model.FS(context.Background()), tokenizer.Options{})
}

func each[Item any](t *tokenizer.Tokenizer, handle func(*tokenizer.Tokenizer, Item) (any, error)) error {
	var items []Item
	if err := json.NewDecoder(os.Stdin).Decode(&items); err != nil {
		return err
	}
	results := make([]any, len(items))
	for i, item := range items {
		result, err := handle(t, item)
		if err != nil {
			result = map[string]string{"error": err.Error()}
		}
		results[i] = result
	}
	return json.NewEncoder(os.Stdout).Encode(results)
}

func encode(t *tokenizer.Tokenizer, text string) (any, error) {
	ids, err := t.EncodeBare(text)
	return t.Frame(ids, *limit), err
}

func encodePair(t *tokenizer.Tokenizer, texts [2]string) (any, error) {
	first, err := t.EncodeBare(texts[0])
	if err != nil {
		return nil, err
	}
	second, err := t.EncodeBare(texts[1])
	ids, typeIDs := t.FramePair(first, second, *limit)
	return [][]int{append([]int{}, ids...), append([]int{}, typeIDs...)}, err
}

type conversation struct {
	Template  string // or else the model's
	Messages  []chat.Message
	Variables map[string]json.RawMessage
}

func encodeChat(t *tokenizer.Tokenizer, c conversation) (any, error) {
	words := *t
	if c.Template != "" {
		words.ChatTemplate = c.Template
	}
	template, err := chat.New(&words)
	if err != nil {
		return nil, err
	}
	variables := map[string]any{}
	for name, value := range c.Variables {
		variables[name] = value
	}
	return template.Encode(context.Background(), c.Messages, variables)
}

func timeEncoding(t *tokenizer.Tokenizer, texts []string) (any, error) {
	const passes = 3
	best := time.Hour
	for range passes {
		start := time.Now()
		for _, text := range texts {
			if _, err := t.Encode(text); err != nil {
				return nil, err
			}
		}
		best = min(best, time.Since(start))
	}
	return best.Seconds(), nil
}
