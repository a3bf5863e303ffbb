package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
)

// A spec is a tokenizer.json. Its padding and the rest of its truncation change no ids: callers say what they want.
type spec struct {
	AddedTokens   []addedToken `json:"added_tokens"`
	Normalizer    step
	PreTokenizer  step `json:"pre_tokenizer"`
	Model         modelSpec
	PostProcessor step `json:"post_processor"`
	Decoder       step
	Truncation    struct{ Direction string }
}

type addedToken struct {
	ID                                  int32
	Content                             string
	SingleWord                          bool `json:"single_word"`
	LStrip, RStrip, Normalized, Special bool
}

// UnmarshalJSON takes a bare text too.
func (a *addedToken) UnmarshalJSON(data []byte) error {
	type fields addedToken
	*a = addedToken{}
	if data[0] == '"' {
		return json.Unmarshal(data, &a.Content)
	}
	return json.Unmarshal(data, (*fields)(a))
}

// A step is a normalizer, a pre-tokenizer, a post-processor or a decoder. Its type says which options it reads.
type step struct {
	Type string

	// The steps of a Sequence, under the name for their kind. They stay JSON until they are counted.
	Normalizers, PreTokenizers, Processors, Decoders json.RawMessage
	members                                          []step // of a Sequence that was made here

	// Normalizers.
	CleanText    *bool  `json:"clean_text"`
	ChineseChars *bool  `json:"handle_chinese_chars"`
	StripAccents *bool  `json:"strip_accents"` // null follows Lowercase
	StripLeft    bool   `json:"strip_left"`
	StripRight   bool   `json:"strip_right"`
	CharacterMap []byte `json:"precompiled_charsmap"`
	Lowercase    *bool
	Prepend      string
	Pattern      pattern
	Content      string

	// Pre-tokenizers.
	IndividualDigits bool   `json:"individual_digits"`
	AddPrefixSpace   *bool  `json:"add_prefix_space"`
	UseRegex         *bool  `json:"use_regex"`
	PrependScheme    string `json:"prepend_scheme"`
	Replacement      string
	Delimiter        string
	Behavior         string
	Split            *bool
	Invert           bool

	// Post-processors.
	Single, Pair []struct{ SpecialToken, Sequence *templateItem }
	Specials     map[string]struct{ IDs []int32 } `json:"special_tokens"`
	CLS, SEP     *numberedToken

	// Decoders.
	Prefix      string
	Cleanup     bool
	Start, Stop int
}

type pattern struct{ String, Regex string }

type templateItem struct {
	ID     string
	TypeID int `json:"type_id"`
}

// A numberedToken is ["[SEP]", 102].
type numberedToken struct{ id int32 }

func (n *numberedToken) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[2]any{new(string), &n.id})
}

func sequence(steps ...step) step { return step{Type: "Sequence", members: steps} }

// valueOr reads an option that a file may leave out.
func valueOr(option *bool, usual bool) bool {
	if option == nil {
		return usual
	}
	return *option
}

// flatten lists the steps in order, without the sequences around them.
func (s step) flatten() (steps []step, err error) {
	seen := 0
	var visit func(s step, depth int) error
	visit = func(s step, depth int) error {
		if depth > deepestSequence {
			return fmt.Errorf("its sequences pass the limit of %d levels of nesting", deepestSequence)
		}
		members, err := s.readMembers(mostSteps - seen)
		if err != nil {
			return err
		}
		seen += len(members)
		switch {
		case s.Type == "" && (s.Lowercase != nil || s.Single != nil || s.SEP != nil || s.Pattern != pattern{} || members != nil):
			return errors.New("a step has no type")
		case s.Type != "Sequence" && s.Type != "":
			steps = append(steps, s)
			return nil
		}
		for _, member := range members {
			if err := visit(member, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	err = visit(s, 0)
	return steps, err
}

func (s step) readMembers(most int) ([]step, error) {
	for _, data := range []json.RawMessage{s.Normalizers, s.PreTokenizers, s.Processors, s.Decoders} {
		if data == nil {
			continue
		}
		var counted []struct{}
		if err := json.Unmarshal(data, &counted); err != nil {
			return nil, err
		}
		if len(counted) > most {
			return nil, fmt.Errorf("a Sequence passes the limit of %d steps", mostSteps)
		}
		var members []step
		err := json.Unmarshal(data, &members)
		return members, err
	}
	return s.members, nil
}

type modelSpec struct {
	Type         string
	Vocab        vocabulary
	Merges       mergeList
	Unknown      string `json:"unk_token"`
	UnknownID    *int32 `json:"unk_id"`
	Continuation string `json:"continuing_subword_prefix"`
	EndOfWord    string `json:"end_of_word_suffix"`
	MaxWordChars int    `json:"max_input_chars_per_word"`
	IgnoreMerges bool   `json:"ignore_merges"`
	ByteFallback bool   `json:"byte_fallback"`
	FuseUnknown  bool   `json:"fuse_unk"`
	Dropout      float64

	foundMerges []numberedMerge // in place of Merges, from a file that lists none
}

// kind is the model's type, which older files leave out.
func (m *modelSpec) kind() string {
	switch {
	case m.Type != "":
		return m.Type
	case m.Merges != nil:
		return "BPE"
	case m.MaxWordChars > 0:
		return "WordPiece"
	case m.Vocab.pieces != nil:
		return "Unigram"
	}
	return "WordLevel"
}

func newModel(m *modelSpec) (stage, error) {
	if len(m.Continuation) > longestAffix || len(m.EndOfWord) > longestAffix {
		return nil, fmt.Errorf("continuing_subword_prefix or end_of_word_suffix passes the limit of %d bytes", longestAffix)
	}
	switch m.kind() {
	case "BPE":
		return newBPE(m)
	case "WordPiece":
		return newWordPiece(m)
	case "Unigram":
		return newUnigram(m)
	}
	return nil, fmt.Errorf("unsupported model %.40q; only BPE, WordPiece and Unigram work", m.kind())
}

const longestAffix = 64
