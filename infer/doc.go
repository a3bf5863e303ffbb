// Package infer runs text models on the CPU: an [Embedder] makes vectors for search, a [Reranker]
// scores documents against a query, and a [Generator] chats or continues a text.
//
//	e, err := infer.OpenEmbedder(ctx, "sentence-transformers/all-MiniLM-L6-v2", infer.Options{})
//	if err != nil {
//		return err
//	}
//	defer e.Close()
//	vector, err := e.EmbedQuery(ctx, "When is the rent due?")
//
// A model is named as on Hugging Face, or by its folder. A Generator, and a ModernBERT, may also be a GGUF file.
// Downloads go to the cache that the Python tools use.
//
// Every model is safe for concurrent use, and computes concurrent calls together. A result has
// the same bits alone as in any company, on every CPU and with any number of threads.
// A bad file or request gets an error that names its cause, and leaves the model usable.
package infer
