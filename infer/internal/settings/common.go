package settings

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/hub"
)

// LargestSize bounds a model's sizes and its context, so that their products can't overflow.
const LargestSize = 1 << 24

// CheckSizes names the first of the settings that is not from 1 to LargestSize.
func CheckSizes(sizes map[string]int) error {
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		if n := sizes[name]; n < 1 || n > LargestSize {
			return fmt.Errorf("%s of %d is missing or impossible; the limit is %d", name, n, LargestSize)
		}
	}
	return nil
}

// ModelType reads the architecture's name, which decides what else config.json may hold.
func ModelType(ctx context.Context, files *hub.Model) (string, error) {
	var kind struct {
		Type string `json:"model_type"`
	}
	err := files.ReadJSON(ctx, "config.json", &kind)
	return kind.Type, err
}

// Model has the keys that transformers writes in any config.json. Older versions add those of [Generation].
func Model() Known {
	return Known{
		"quantization_config": Only{}, "auto_map": Only{}, "pruned_heads": Only{"{}"},
		"is_encoder_decoder": Only{"false"}, "add_cross_attention": Only{"false"},
	}.Ignoring(`model_type architectures dtype torch_dtype initializer_range use_cache gradient_checkpointing chunk_size_feed_forward
		attn_implementation id2label label2id num_labels problem_type finetuning_task task_specific_params tokenizer_class prefix
		name_or_path model_name return_dict output_past torchscript use_bfloat16 tf_legacy_loss tie_encoder_decoder tie_word_embeddings
		sep_token_id eos_token_ids mask_token_id unk_token_id`).With(Generation())
}

// Generation has the keys of generation_config.json. A program's flags stand in for those of length and sampling.
func Generation() Known {
	k := Known{}.Ignoring(`max_length max_new_tokens do_sample temperature top_k top_p min_p top_h typical_p epsilon_cutoff eta_cutoff
		bos_token_id eos_token_id pad_token_id decoder_start_token_id use_cache cache_implementation chat_format
		early_stopping length_penalty renormalize_logits remove_invalid_values low_memory disable_compile compile_config
		output_attentions output_hidden_states output_scores output_logits return_dict_in_generate num_assistant_tokens
		num_assistant_tokens_schedule assistant_confidence_threshold assistant_lookbehind target_lookbehind`)
	for neutral, keys := range map[string]string{
		"0":     "min_length min_new_tokens no_repeat_ngram_size encoder_no_repeat_ngram_size diversity_penalty",
		"1":     "repetition_penalty encoder_repetition_penalty num_beams num_beam_groups num_return_sequences guidance_scale",
		"[]":    "suppress_tokens begin_suppress_tokens bad_words_ids stop_strings",
		"false": "token_healing",
	} {
		for key := range strings.FieldsSeq(keys) {
			k[key] = Only{neutral}
		}
	}
	return k
}
