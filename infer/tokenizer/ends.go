package tokenizer

import (
	"slices"
	"strings"
)

// A GGUF file can't list as many end tokens as generation_config.json does, so llama.cpp knows them by their spelling.
var endSpellings = strings.Fields(`<|endoftext|> <|end_of_text|> <|im_end|> <|ifm|im_end|> <|eot_id|> <|eom_id|> <|eot|> <|end|>
	<|return|> <|call|> <|calls|> <|flush|> </s> <eos> <end_of_turn> <end_of_utterance> <turn|> <|tool_response>
	<EOT> _<EOT> [EOT] [EOS] [e~[ <｜end▁of▁sentence｜>`)

// The tokens that code models put between files end a text too. These are their spellings, for a file that names no id.
var betweenFiles = map[string][]string{
	"fim_pad": {"<|fim_pad|>", "<fim-pad>", "<fim_pad>", "<PAD>", "[PAD]"},
	"fim_rep": {"<|fim_repo|>", "<|repo_name|>", "<fim-repo>", "<REPO>", "<reponame>"},
	"fim_sep": {"<|file_sep|>", "<|plamo:file_separator|>"},
}

// endsOfText returns the ids at which llama.cpp ends a text, in order, but for Gemma 3's </s>.
func endsOfText(ids map[string]int32, named map[string]int) (ends []int) {
	has := func(spelling string) bool {
		_, ok := ids[spelling]
		return ok
	}
	for _, name := range []string{"eos", "eot", "eom", "fim_pad", "fim_rep", "fim_sep"} {
		if id, ok := named[name]; ok {
			ends = append(ends, id)
		} else if at := slices.IndexFunc(betweenFiles[name], has); at >= 0 {
			ends = append(ends, int(ids[betweenFiles[name][at]]))
		}
	}
	for _, spelling := range endSpellings {
		if has(spelling) {
			ends = append(ends, int(ids[spelling]))
		}
	}
	without := func(spelling string) {
		ends = slices.DeleteFunc(ends, func(id int) bool { return has(spelling) && id == int(ids[spelling]) })
	}
	// In gpt-oss and Solar, <|end|> ends only one message of a reply. In Gemma and PLaMo, </s> is HTML.
	if (has("<|call|>") || has("<|calls|>")) && (has("<|return|>") || has("<|flush|>")) {
		without("<|end|>")
	}
	isGemma := has("<|tool_response>") || has("<eos>") && has("<end_of_turn>")
	if isGemma || has("<|plamo:eos|>") || has(`<rfl:parameter name="`) {
		without("</s>")
	}
	slices.Sort(ends)
	return slices.Compact(ends)
}

// endsOfTurn returns the tokens with which a folder's chat template ends a reply. A model's own files may leave them out:
// a config.json often has only the end of a document.
func (t *Tokenizer) endsOfTurn() (ends []int) {
	for _, spelling := range []string{t.SpecialTokens["eos_token"], "<|im_end|>", "<end_of_turn>"} {
		id, ok := t.ID(spelling)
		if ok && t.control[id] && id < t.idLimit && strings.Contains(t.ChatTemplate, spelling) {
			ends = append(ends, id)
		}
	}
	slices.Sort(ends)
	return slices.Compact(ends)
}
