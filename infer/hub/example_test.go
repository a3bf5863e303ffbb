package hub_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/hilo/hilo/infer/hub"
)

func Example() {
	model, err := hub.Open("sentence-transformers/all-MiniLM-L6-v2", hub.Options{
		Progress: func(p hub.Progress) { fmt.Printf("\r%s: %d of %d bytes", p.File, p.Done, p.Total) },
	})
	if err != nil {
		log.Fatal(err)
	}
	path, err := model.Path(context.Background(), "model.safetensors")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(path)
}

func ExampleModel_ReadJSON() {
	files := fstest.MapFS{"model/config.json": {Data: []byte(`{"hidden_size": 384}`)}} // or an embed.FS
	model, err := hub.Open("model", hub.Options{FS: files})
	if err != nil {
		log.Fatal(err)
	}
	var config struct {
		Width int `json:"hidden_size"`
	}
	if err := model.ReadJSON(context.Background(), "config.json", &config); err != nil {
		log.Fatal(err)
	}
	_, err = model.ReadFile(context.Background(), "modules.json")
	fmt.Println(config.Width, err, hub.Optional(err))
	// Output: 384 model has no modules.json <nil>
}
