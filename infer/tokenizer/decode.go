package tokenizer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A decoder turns each token into text by itself, so that a text can be shown as it is generated.
type decoder struct{ decodeSteps []decodeStep }

// A decodeStep is told whether the token is a text's first, and whether it is an added token.
type decodeStep func(token string, first, added bool) string

func (d decoder) decode(token string, first, added bool) string {
	for _, step := range d.decodeSteps {
		token = step(token, first, added)
	}
	return token
}

func newDecoder(s *spec) (d decoder, err error) {
	steps, err := s.Decoder.flatten()
	if err != nil {
		return d, fmt.Errorf("the decoder: %w", err)
	}
	if s.Decoder.Type == "" {
		steps = []step{s.impliedDecoder()}
	}
	joined := false // A step after the tokens are joined sees the whole text.
	for _, each := range steps {
		if each.Type == "Fuse" {
			joined = true
			continue
		}
		decode, err := each.decodeStep(joined)
		if err != nil {
			return d, err
		}
		d.decodeSteps = append(d.decodeSteps, decode)
		joined = joined || each.Type == "ByteLevel" || each.Type == "ByteFallback"
	}
	return d, nil
}

// impliedDecoder is for a file without one. Python then puts spaces between the tokens, but bytes are no use spelt out.
func (s *spec) impliedDecoder() step {
	steps, _ := s.PreTokenizer.flatten() // The pre-tokenizer reports the error.
	if slices.ContainsFunc(steps, func(s step) bool { return s.Type == "ByteLevel" }) {
		return step{Type: "ByteLevel"}
	}
	return step{Type: "WordPiece", Prefix: "\x00"}
}

func (s step) decodeStep(joined bool) (decodeStep, error) {
	switch {
	case s.Type == "Strip" && s.Stop == 0 && s.Start <= 1:
		return s.stripStart(joined), nil
	case joined:
		return nil, fmt.Errorf("unsupported decoder %.40q after the tokens are joined", s.Type)
	case s.Type == "ByteLevel":
		return decodeBytes, nil
	case s.Type == "ByteFallback":
		return decodeByteToken, nil
	case s.Type == "WordPiece":
		return s.decodeWordPiece, nil
	case s.Type == "Metaspace" && s.Replacement != "":
		return s.decodeMetaspace, nil
	case s.Type == "Replace" && s.Pattern.String != "" && len(s.Content) <= len(s.Pattern.String):
		return func(token string, _, _ bool) string { return strings.ReplaceAll(token, s.Pattern.String, s.Content) }, nil
	}
	return nil, fmt.Errorf("unsupported decoder %.40q, or options of it", s.Type)
}

func (s step) stripStart(joined bool) decodeStep {
	return func(token string, first, _ bool) string {
		if s.Start == 1 && (first || !joined) {
			return strings.TrimPrefix(token, s.Content)
		}
		return token
	}
}

// decodeBytes leaves a token as it is if that isn't spelt in bytes.
func decodeBytes(token string, _, added bool) string {
	if added {
		return token
	}
	text := make([]byte, 0, len(token))
	for _, c := range token {
		b, ok := byteOfCharacter[c]
		if !ok {
			return token
		}
		text = append(text, b)
	}
	return string(text)
}

func decodeByteToken(token string, _, _ bool) string {
	if len(token) == len("<0x00>") && strings.HasPrefix(token, "<0x") && token[5] == '>' {
		if b, err := strconv.ParseUint(token[3:5], 16, 8); err == nil {
			return string([]byte{byte(b)})
		}
	}
	return token
}

var wordPieceCleanup = strings.NewReplacer(
	" .", ".", " ?", "?", " !", "!", " ,", ",", " ' ", "'", " n't", "n't", " 'm", "'m", " do not", " don't",
	" 's", "'s", " 've", "'ve", " 're", "'re",
)

func (s step) decodeWordPiece(token string, first, _ bool) string {
	rest, continues := strings.CutPrefix(token, s.Prefix)
	switch {
	case first:
	case continues:
		token = rest
	default:
		token = " " + token
	}
	if s.Cleanup {
		return wordPieceCleanup.Replace(token)
	}
	return token
}

func (s step) decodeMetaspace(token string, first, _ bool) string {
	if first && s.prependScheme() != "never" {
		return strings.ReplaceAll(token, s.Replacement, "")
	}
	return strings.ReplaceAll(token, s.Replacement, " ")
}
