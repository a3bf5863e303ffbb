package infer_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hilo/hilo/infer"
	"github.com/hilo/hilo/nn"
)

func ExampleEmbedder() {
	ctx := context.Background()
	e, err := infer.OpenEmbedder(ctx, "sentence-transformers/all-MiniLM-L6-v2", infer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()

	documents := []string{"The cat sleeps all day.", "Rent is due on the first."}
	vectors, err := e.EmbedDocuments(ctx, documents)
	if err != nil {
		log.Fatal(err)
	}
	query, err := e.EmbedQuery(ctx, "When do I pay my landlord?")
	if err != nil {
		log.Fatal(err)
	}
	for i, document := range documents {
		fmt.Printf("%.2f %s\n", nn.Cosine(query, vectors[i]), document)
	}
}

func ExampleReranker() {
	ctx := context.Background()
	r, err := infer.OpenReranker(ctx, "cross-encoder/ms-marco-MiniLM-L6-v2", infer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()

	documents := []string{"The cat sleeps all day.", "Rent is due on the first."}
	scores, err := r.Score(ctx, "When do I pay my landlord?", documents)
	if err != nil {
		log.Fatal(err)
	}
	best := make([]int, 1)
	nn.TopK(best, scores)
	fmt.Println(documents[best[0]])
}
