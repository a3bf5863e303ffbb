package tokenizer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A pieceFile is a tokenizer.model: SentencePiece's own file, a protocol buffer.
type pieceFile struct {
	tokens []string
	kinds  []int32
	scores []float32

	isBPE, byteFallback, spaceIsSuffix        bool
	mapsCharacters, addsSpace, collapsesSpace bool
	writesSpaceSign                           bool
}

const (
	pieceFileName = "tokenizer.model"
	saveAgain     = "load the folder with transformers' AutoTokenizer, and call save_pretrained to write a tokenizer.json"
)

// readPieceFile stands in for tokenizer.json, as far as transformers' ids can be given.
func readPieceFile(folder fs.FS, c *config) (*spec, error) {
	data, err := readFile(folder, pieceFileName)
	if err != nil {
		return nil, err
	}
	f := pieceFile{addsSpace: true, collapsesSpace: true, writesSpaceSign: true}
	if err := f.parse(data); err != nil {
		return nil, fmt.Errorf("%s: %w; %s", pieceFileName, err, saveAgain)
	}
	s, err := f.spec(c)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; %s", pieceFileName, err, saveAgain)
	}
	return s, nil
}

// A field is a number or bytes, by its wire type.
type field struct {
	number protowire.Number
	value  uint64
	bytes  []byte
}

func eachField(message []byte, visit func(field) error) error {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return errors.New("it is damaged, or is not SentencePiece's")
		}
		_, _, tagSize := protowire.ConsumeTag(message)
		f, encoded := field{number: number}, message[tagSize:size]
		switch kind {
		case protowire.VarintType:
			f.value, _ = protowire.ConsumeVarint(encoded)
		case protowire.Fixed32Type:
			bits, _ := protowire.ConsumeFixed32(encoded)
			f.value = uint64(bits)
		case protowire.BytesType:
			f.bytes, _ = protowire.ConsumeBytes(encoded)
		}
		if err := visit(f); err != nil {
			return err
		}
		message = message[size:]
	}
	return nil
}

// parse reads a ModelProto. The fields' numbers, here and below, are those of sentencepiece_model.proto.
func (f *pieceFile) parse(data []byte) error {
	return eachField(data, func(part field) error {
		switch part.number {
		case 1:
			if len(f.tokens) == largestVocabulary {
				return fmt.Errorf("it passes the limit of %d tokens", largestVocabulary)
			}
			f.tokens, f.kinds, f.scores = append(f.tokens, ""), append(f.kinds, normalToken), append(f.scores, 0)
			return eachField(part.bytes, f.readPiece)
		case 2:
			return eachField(part.bytes, f.readTrainerSpec)
		case 3:
			return eachField(part.bytes, f.readNormalizerSpec)
		}
		return nil
	})
}

func (f *pieceFile) readPiece(each field) error {
	switch id := len(f.tokens) - 1; each.number {
	case 1:
		f.tokens[id] = string(each.bytes)
	case 2:
		f.scores[id] = math.Float32frombits(uint32(each.value))
	case 3:
		f.kinds[id] = int32(each.value)
	}
	return nil
}

func (f *pieceFile) readTrainerSpec(each field) error {
	switch each.number {
	case 3:
		f.isBPE = each.value == 2
	case 24:
		f.spaceIsSuffix = each.value != 0
	case 35:
		f.byteFallback = each.value != 0
	}
	return nil
}

func (f *pieceFile) readNormalizerSpec(each field) error {
	switch each.number {
	case 2:
		f.mapsCharacters = len(each.bytes) > 0
	case 3:
		f.addsSpace = each.value != 0
	case 4:
		f.collapsesSpace = each.value != 0
	case 5:
		f.writesSpaceSign = each.value != 0
	}
	return nil
}

func (f *pieceFile) spec(c *config) (*spec, error) {
	if !f.isBPE || !f.byteFallback || f.spaceIsSuffix || f.mapsCharacters || f.collapsesSpace || !f.writesSpaceSign {
		return nil, errors.New("unsupported settings: only BPE with byte fallback that leaves the text as it is works, as in Llama 2")
	}
	ids := make(map[string]int32, len(f.tokens))
	s := &spec{Model: modelSpec{Type: "BPE", Vocab: vocabulary{ids: ids}, ByteFallback: true, FuseUnknown: true}}
	for id, token := range f.tokens {
		if _, repeated := ids[token]; repeated {
			return nil, fmt.Errorf("the token %.40q has two ids", token)
		}
		ids[token] = int32(id)
		if listed, ok := c.byID[int32(id)]; ok && listed.Content != token {
			return nil, fmt.Errorf("unsupported: tokenizer_config.json renames the token %.40q to %.40q", token, listed.Content)
		}
		if kind := f.kinds[id]; kind == controlToken || kind == userToken {
			s.AddedTokens = append(s.AddedTokens, addedToken{ID: int32(id), Content: token, Special: kind == controlToken})
		}
	}
	switch c.className() {
	case "LlamaTokenizer", "GemmaTokenizer":
		return s, f.mergeInOrder(&s.Model)
	case "", plainClass, "PreTrainedTokenizer":
		return s, f.followSettings(s, c)
	}
	return nil, fmt.Errorf("unsupported with the tokenizer_class %.40q", c.class)
}

// mergeInOrder is for the classes that bring their own steps. They ignore the scores, and merge in the order of the ids.
func (f *pieceFile) mergeInOrder(m *modelSpec) error {
	for id, token := range f.tokens {
		if err := m.findMerges(token, int32(id), 0); err != nil {
			return err
		}
	}
	for i := range m.foundMerges {
		m.foundMerges[i].rank = int32(i)
	}
	return nil
}

// followSettings is for the plain class, which takes its steps from the file.
func (f *pieceFile) followSettings(s *spec, c *config) error {
	if slices.Contains(f.kinds, userToken) {
		return errors.New("unsupported: it has user-defined tokens")
	}
	legacy := valueOr(c.legacy, true)
	s.Normalizer, s.Decoder = sentencePieceNormalizer(f.addsSpace && legacy), sentencePieceDecoder(f.addsSpace)
	if f.addsSpace && !legacy {
		s.PreTokenizer = step{Type: "Metaspace", Replacement: spaceSign, PrependScheme: "first", Split: new(false)}
	}
	for id, token := range c.byID {
		token.Normalized = token.Normalized && !f.addsSpace
		c.byID[id] = token
	}
	for name, content := range llamaTokens {
		_, given := c.named[name]
		if _, exists := s.Model.Vocab.ids[content]; exists && !given {
			c.named[name] = addedToken{Content: content}
		}
	}
	if err := s.Model.findMergesByScore(f.tokens, f.kinds, f.scores); err != nil {
		return err
	}
	// A tokenizer.json has no ties, so transformers breaks them: by id, and then by the shorter left part.
	merges := s.Model.foundMerges
	slices.SortStableFunc(merges, func(a, b numberedMerge) int { return cmp.Compare(a.rank, b.rank) })
	for i := range merges {
		merges[i].rank = int32(i)
	}
	return nil
}
