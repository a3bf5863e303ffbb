// Package settings reads a model's JSON files so that nothing in them goes unnoticed.
// A key is read, held to the values that work, or known to change no result. Any other is refused by name.
package settings

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// Known gives each key's meaning: a pointer to decode it into, an [Only], a Known for an object, or nil if it changes nothing.
// A key whose value is null counts as absent, unless its meaning is a [NullIsZero].
type Known map[string]any

// Only lists the values that work, as JSON. It is empty for a setting that must be absent.
type Only []string

// NullIsZero is for a number that has a default, and that null turns off.
type NullIsZero int

// Ignoring adds keys that change no result, separated by spaces.
func (k Known) Ignoring(keys string) Known {
	for key := range strings.FieldsSeq(keys) {
		if _, ok := k[key]; !ok {
			k[key] = nil
		}
	}
	return k
}

// With adds the keys of others that k lacks.
func (k Known) With(others Known) Known {
	merged := maps.Clone(others)
	maps.Copy(merged, k)
	return merged
}

// A Folder is a *hub.Model. Naming that here would put an HTTP client into a program that only tokenizes.
type Folder interface {
	ReadJSON(ctx context.Context, file string, v any) error
	fmt.Stringer
}

// Read decodes one of a model's files.
func (k Known) Read(ctx context.Context, files Folder, file string) error {
	var data json.RawMessage
	if err := files.ReadJSON(ctx, file, &data); err != nil {
		return err
	}
	if err := k.Decode(data); err != nil {
		return fmt.Errorf("%s of %s: %w", file, files, err)
	}
	return nil
}

// Decode decodes a JSON object.
func (k Known) Decode(data []byte) error { return k.decode("", data) }

// remark matches the keys that may be in any file and change no result.
var remark = regexp.MustCompile(`(?i)` + strings.Join([]string{
	// What tools leave for themselves.
	`^_|^unsloth_|(^|_)version$|^transformers\.js_config$|^(optimum|neuron|vllm|wandb|mlflow|llamafactory|swift)(_|$)`,
	// What describes a model to people.
	`(^|_)(organi[sz]ation|authors?|creator|owner|contact|email|licen[sc]e|copyright|citation|description|comments?|notes?)$`,
	`(^|_)(url|homepage|website|repo|repository|repo_id|name_or_path|tags|datasets?|date|timestamp|created_(at|by)|revision)$`,
	`^(name|title|languages?|source|base_model|model_id|model_card|metadata|framework|library_name|pipeline_tag)$`,
	// What only training reads.
	`dropout|pdrop$|layerdrop|(^|_)(train|training|pretraining|finetuning|gradient|optimizer|warmup|initializer|init_std|loss)(_|$)`,
	`(^|_)(learning_rate|weight_decay|batch_size|epochs?|seed|label_smoothing|mlm_probability)$`,
}, "|"))

func (k Known) decode(path string, data []byte) error {
	var values map[string]json.RawMessage
	if err := json.Unmarshal(data, &values); err != nil || values == nil {
		return fmt.Errorf("%s should be an object", cmp.Or(strings.TrimSuffix(path, "."), "it"))
	}
	const mostProblems = 8
	var problems []error
	for _, key := range slices.Sorted(maps.Keys(values)) {
		var problem error
		meaning, known := k[key]
		switch value := values[key]; {
		case string(value) == "null":
			if number, ok := meaning.(*NullIsZero); ok {
				*number = 0
			}
		case known:
			problem = decodeValue(path+key, value, meaning)
		case len(problems) == mostProblems:
		case len(key) > briefLength || !remark.MatchString(key):
			problem = fmt.Errorf("unknown setting %s%s, of %s; if it changes no result, remove it", path, brief([]byte(key)), brief(value))
		}
		if problem != nil && len(problems) < mostProblems {
			problems = append(problems, problem)
		}
	}
	return errors.Join(problems...)
}

func decodeValue(name string, value json.RawMessage, meaning any) error {
	switch meaning := meaning.(type) {
	case nil:
		return nil
	case Known:
		return meaning.decode(name+".", value)
	case Only:
		equals := func(allowed string) bool { return reflect.DeepEqual(parse([]byte(allowed)), parse(value)) }
		if len(value) <= 64<<10 && slices.ContainsFunc(meaning, equals) { // nothing longer can be one of them
			return nil
		}
		if len(meaning) == 0 {
			return fmt.Errorf("unsupported setting %s, of %s", name, brief(value))
		}
		return fmt.Errorf("unsupported setting %s, of %s; only %s works here", name, brief(value), strings.Join(meaning, " or "))
	}
	if err := json.Unmarshal(value, meaning); err != nil {
		return fmt.Errorf("the setting %s can't be %s%s", name, brief(value), advice(err))
	}
	return nil
}

// advice says how to write a value that has the wrong type.
func advice(err error) string {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return ""
	}
	switch mismatch.Type.Kind() {
	case reflect.Int, reflect.Int64:
		return "; write a whole number, with no point or quotes"
	case reflect.Float32, reflect.Float64:
		return "; write a number, with no quotes"
	case reflect.Bool:
		return "; write true or false, with no quotes"
	}
	return ""
}

func parse(valid []byte) (value any) {
	_ = json.Unmarshal(valid, &value)
	return value
}

const briefLength = 120

// brief shortens a value for a message.
func brief(value []byte) string {
	value = value[:min(len(value), 8*briefLength)]
	return fmt.Sprintf("%.*s", briefLength, strings.Join(strings.Fields(string(value)), " "))
}

// List is one value, or several.
type List[T any] []T

func (l *List[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	var items []*T
	if err := json.Unmarshal(data, &items); err != nil {
		return err
	}
	*l = nil
	for _, item := range items {
		if item != nil { // a null is no value, and must not become a zero
			*l = append(*l, *item)
		}
	}
	return nil
}
