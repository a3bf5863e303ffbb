package settings

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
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
func ModelType(ctx context.Context, files Folder) (string, error) {
	var kind struct {
		Type string `json:"model_type"`
	}
	err := files.ReadJSON(ctx, "config.json", &kind)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%w; for a GGUF file, name the file itself", err)
	case err == nil && kind.Type == "":
		return "", fmt.Errorf("config.json of %s has no model_type", files)
	}
	return kind.Type, err
}

// Model has the keys that may be in any config.json. Older versions of transformers add those of [Generation].
// A key that transformers reads for an architecture is that architecture's to declare, and its meaning wins over these.
func Model() Known {
	return Known{
		"quantization_config": Only{}, "auto_map": Only{"{}"}, "pruned_heads": Only{"{}"}, "per_layer_config": Only{"{}"},
		"is_encoder_decoder": Only{"false"}, "add_cross_attention": Only{"false"},
	}.Ignoring(bookkeeping).Ignoring(implementations).Ignoring(lengths).Ignoring(tokens).Ignoring(leftovers).With(Generation())
}

// The keys of config.json that change no result, by the reason why.
const (
	// transformers writes these for its own use, or for heads that aren't run.
	bookkeeping = `model_type architectures dtype torch_dtype id2label label2id num_labels problem_type task_specific_params prefix
		model_name return_dict output_past torchscript tie_encoder_decoder tie_word_embeddings cross_attention_hidden_size
		tokenizer_class processor_class custom_pipelines keys_to_ignore_at_inference base_model_tp_plan base_model_pp_plan
		summary_type summary_use_proj summary_activation summary_proj_to_labels output_router_logits router_aux_loss_coef`
	// These choose between ways to compute the same thing.
	implementations = `attn_implementation experts_implementation chunk_size_feed_forward use_flash_attention_2 use_flash_attention
		use_flash_attn flash_attention flash_attn use_sdpa use_xformers use_memory_efficient_attention use_liger_kernel unpad_inputs
		reference_compile use_bfloat16 bf16 fp16 fp32 amp xla_device device device_map low_cpu_mem_usage trust_remote_code
		use_safetensors ep_size tp_size tensor_parallel_size`
	// These tell how long the texts of training were. transformers takes its limit from max_position_embeddings alone.
	lengths = `max_sequence_length max_seq_length max_seq_len seq_length seq_len model_max_length tokenizer_model_max_length`
	// The tokenizer's own files decide these.
	tokens = `sep_token_id cls_token_id mask_token_id unk_token_id eos_token_ids pad_token bos_token eos_token padding_side
		tokenizer_padding_side do_lower_case`
	// Conversion from other frameworks leaves these.
	leftovers = `directionality pooler_fc_size pooler_num_attention_heads pooler_num_fc_layers pooler_size_per_head pooler_type
		is_llama_config`
)

// Generation has the keys of generation_config.json. A request stands in for those of length and sampling.
func Generation() Known {
	k := Known{}.Ignoring(`max_length max_new_tokens max_time do_sample temperature top_k top_p min_p top_h typical_p epsilon_cutoff
		eta_cutoff bos_token_id eos_token_id pad_token_id decoder_start_token_id use_cache cache_implementation cache_config max_cache_len
		chat_format max_window_size early_stopping length_penalty renormalize_logits remove_invalid_values low_memory disable_compile
		compile_config continuous_batching_config prefill_chunk_size attn_implementation trust_remote_code return_legacy_cache
		output_attentions output_hidden_states output_scores output_logits return_dict_in_generate is_assistant num_assistant_tokens
		num_assistant_tokens_schedule assistant_confidence_threshold assistant_lookbehind target_lookbehind assistant_early_exit
		prompt_lookup_num_tokens max_matching_ngram_size`)
	for neutral, keys := range map[string]string{
		"0": `min_length min_new_tokens no_repeat_ngram_size encoder_no_repeat_ngram_size diversity_penalty penalty_alpha
			presence_penalty frequency_penalty`,
		"1":     "repetition_penalty encoder_repetition_penalty num_beams num_beam_groups num_return_sequences guidance_scale",
		"[]":    "suppress_tokens begin_suppress_tokens bad_words_ids stop_strings",
		"false": "token_healing use_mtp",
	} {
		for key := range strings.FieldsSeq(keys) {
			k[key] = Only{neutral}
		}
	}
	return k
}
