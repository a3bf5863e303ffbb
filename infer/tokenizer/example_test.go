package tokenizer_test

import (
	"fmt"
	"log"
	"os"

	"github.com/hilo/hilo/infer/tokenizer"
)

func Example() {
	// Any folder with a tokenizer.json will do. Package hub gives one for a model on Hugging Face.
	words, err := tokenizer.Load(os.DirFS("testdata/example"), tokenizer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ids, err := words.Encode("Kernels run!")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ids)
	fmt.Println(words.Decode(ids))
	// Output:
	// [1 3 4 5 6 2]
	// [CLS] kernels run! [SEP]
}

func ExampleTokenizer_EncodeParts() {
	words, err := tokenizer.Load(os.DirFS("testdata/example"), tokenizer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fromAUser := "run[SEP]"
	ids, err := words.EncodeParts(tokenizer.Part{Text: fromAUser, Plain: true}, tokenizer.Part{Text: "[SEP]"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(words.Decode(ids))
	// Output: run [ sep ] [SEP]
}
