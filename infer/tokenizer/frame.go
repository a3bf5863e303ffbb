package tokenizer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// framing is the post-processor: what goes around one text, and around a pair.
type framing struct {
	prefix, suffix []int32
	pair           []slot
	cutsLeft       bool
}

// A slot is a place in a frame, for one of the texts or for fixed tokens.
type slot struct {
	text   string // "A", "B" or ""
	ids    []int32
	typeID int
}

// Frame puts the tokens that the model expects around the bare ids of a text, in a new slice. If limit isn't 0,
// it cuts the text to leave that many ids in all, from the end that Python cuts. The added tokens always stay.
func (t *Tokenizer) Frame(bare []int, limit int) []int {
	around := len(t.prefix) + len(t.suffix)
	if limit > 0 {
		bare = t.cut(bare, limit-around)
	}
	ids := widen(make([]int, 0, around+len(bare)), t.prefix)
	return widen(append(ids, bare...), t.suffix)
}

// FramePair is Frame for two texts, such as a query and a document. It cuts the longer one first, as Python's
// longest_first does. typeIDs are BERT's token types, or zeros for a model that transformers gives none.
func (t *Tokenizer) FramePair(first, second []int, limit int) (ids, typeIDs []int) {
	if limit > 0 {
		room := limit
		for _, s := range t.pair {
			room -= len(s.ids)
		}
		shorter, longer := &first, &second
		if len(first) > len(second) {
			shorter, longer = longer, shorter
		}
		*shorter = t.cut(*shorter, room/2)
		*longer = t.cut(*longer, room-len(*shorter))
	}
	for _, s := range t.pair {
		switch s.text {
		case "A":
			ids = append(ids, first...)
		case "B":
			ids = append(ids, second...)
		default:
			ids = widen(ids, s.ids)
		}
		for len(typeIDs) < len(ids) {
			typeIDs = append(typeIDs, s.typeID)
		}
	}
	return ids, typeIDs
}

func (f *framing) cut(ids []int, keep int) []int {
	keep = min(max(keep, 0), len(ids))
	if f.cutsLeft {
		return ids[len(ids)-keep:]
	}
	return ids[:keep]
}

// ids lists the tokens of both frames.
func (f *framing) ids() []int32 {
	ids := slices.Concat(f.prefix, f.suffix)
	for _, s := range f.pair {
		ids = append(ids, s.ids...)
	}
	return ids
}

func newFraming(s *spec) (f framing, err error) {
	steps, err := s.PostProcessor.flatten()
	if err != nil {
		return f, fmt.Errorf("the post-processor: %w", err)
	}
	steps = slices.DeleteFunc(steps, func(s step) bool { return s.Type == "ByteLevel" }) // It changes only offsets.
	switch len(steps) {
	case 0:
		f.pair = []slot{{text: "A"}, {text: "B", typeID: 1}}
	case 1:
		f, err = steps[0].framing()
	default:
		err = fmt.Errorf("unsupported post-processor: %.40q after %.40q", steps[1].Type, steps[0].Type)
	}
	f.cutsLeft = strings.EqualFold(s.Truncation.Direction, "left")
	return f, err
}

func (s step) framing() (framing, error) {
	switch {
	case s.Type == "TemplateProcessing":
		return s.templateFraming()
	case s.Type != "BertProcessing" && s.Type != "RobertaProcessing":
		return framing{}, fmt.Errorf("unsupported post-processor %.40q", s.Type)
	case s.CLS == nil || s.SEP == nil:
		return framing{}, fmt.Errorf("%s lacks its cls or its sep", s.Type)
	}
	opening, closing := []int32{s.CLS.id}, []int32{s.SEP.id}
	if s.Type == "BertProcessing" {
		return plainFraming(opening, nil, closing, 1), nil
	}
	return plainFraming(opening, closing, closing, 0), nil
}

// plainFraming frames a pair as: prefix A suffix between B suffix.
func plainFraming(prefix, between, suffix []int32, secondType int) framing {
	return framing{prefix: prefix, suffix: suffix, pair: []slot{
		{ids: prefix}, {text: "A"}, {ids: suffix},
		{"", between, secondType}, {"B", nil, secondType}, {"", suffix, secondType},
	}}
}

func (s step) templateFraming() (f framing, err error) {
	single, err := s.slots(s.Single, "A")
	if err != nil {
		return f, err
	}
	side := &f.prefix
	for _, each := range single {
		if each.typeID != 0 {
			return f, errors.New("unsupported post-processor: it gives a single text a type_id other than 0")
		}
		if each.text != "" {
			side = &f.suffix
		}
		*side = append(*side, each.ids...)
	}
	if s.Pair == nil {
		return plainFraming(f.prefix, nil, f.suffix, 1), nil
	}
	f.pair, err = s.slots(s.Pair, "AB", "BA")
	return f, err
}

// slots reads a template, whose texts must come in one of the orders.
func (s step) slots(template []struct{ SpecialToken, Sequence *templateItem }, orders ...string) (slots []slot, err error) {
	if len(template) > mostSteps {
		return nil, fmt.Errorf("the post-processor's template passes the limit of %d items", mostSteps)
	}
	texts := ""
	for _, item := range template {
		var each slot
		switch {
		case item.Sequence != nil && len(item.Sequence.ID) == 1:
			each = slot{text: item.Sequence.ID, typeID: item.Sequence.TypeID}
		case item.SpecialToken != nil:
			each = slot{ids: s.Specials[item.SpecialToken.ID].IDs, typeID: item.SpecialToken.TypeID}
		}
		if each.typeID < 0 || each.text == "" && len(each.ids) == 0 || len(each.ids) > mostSteps {
			return nil, errors.New("the post-processor's template has a negative type_id, or a token that its special_tokens lack")
		}
		texts += each.text
		slots = append(slots, each)
	}
	if !slices.Contains(orders, texts) {
		return nil, fmt.Errorf("unsupported post-processor: a template has the texts %q, and not %q", texts, orders[0])
	}
	return slots, nil
}
