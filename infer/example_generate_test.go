package infer_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/hilo/hilo/infer"
)

// A chat sends the whole conversation each time. Only the new turn is computed.
func ExampleGenerator_Generate() {
	ctx := context.Background()
	g, err := infer.OpenGenerator(ctx, "HuggingFaceTB/SmolLM2-360M-Instruct", infer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()

	var chat []infer.Message
	for _, question := range []string{"What is the capital of France?", "Which river runs through it?"} {
		chat = append(chat, infer.Message{Role: "user", Content: question})
		reply := ""
		for token, err := range g.Generate(ctx, infer.Request{Messages: chat}) {
			if err != nil {
				log.Fatal(err)
			}
			fmt.Print(token.Text)
			reply += token.Text
		}
		fmt.Println()
		chat = append(chat, infer.Message{Role: "assistant", Content: reply})
	}
}

// Logits can force a text on the model, which gives that text's probability.
func ExampleRequest_logits() {
	ctx := context.Background()
	g, err := infer.OpenGenerator(ctx, "HuggingFaceTB/SmolLM2-360M-Instruct", infer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()

	ids, err := g.Encode(ctx, infer.Request{Prompt: "The sky is blue."})
	if err != nil {
		log.Fatal(err)
	}
	force := func(generated []int, logits []float32) { logits[ids[1+len(generated)]] = math.MaxFloat32 }
	r := infer.Request{PromptIDs: ids[:1], MaxTokens: len(ids) - 1, RepetitionPenalty: 1, Logits: force}
	for token, err := range g.Generate(ctx, r) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%q %.2f\n", token.Text, token.LogProb)
	}
}
