// Runonnx serves the scripts that check and time package onnx. It takes a model, a safetensors file of inputs, and a number of threads.
// It reads a request from each line of its input, and answers on a line, both in JSON.
package main

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/tensorfile"
	"github.com/hilo/hilo/infer/onnx"
	"github.com/hilo/hilo/nn"
)

type request struct {
	Runs int    // The first of all also opens the model.
	Save string // a file for the last run's outputs
}

type answer struct {
	Tier    string
	Seconds []float64 // of each run
}

type server struct {
	path    string
	threads int
	inputs  tensorfile.Tensors
	model   *onnx.Model
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: runonnx MODEL INPUTS THREADS")
	}
	threads, err := strconv.Atoi(os.Args[3])
	s := server{path: os.Args[1], threads: threads}
	if err == nil {
		s.inputs, err = tensorfile.Read(os.Args[2])
	}
	for in := json.NewDecoder(os.Stdin); err == nil; {
		err = s.serve(in)
	}
	if err != io.EOF {
		log.Fatal(err)
	}
}

func (s *server) serve(in *json.Decoder) (err error) {
	var r request
	if err := in.Decode(&r); err != nil {
		return err
	}
	a := answer{Tier: hilo.ActiveTier().String()}
	var outputs tensorfile.Tensors
	for range r.Runs {
		start := time.Now()
		if outputs, err = s.run(); err != nil {
			return err
		}
		a.Seconds = append(a.Seconds, time.Since(start).Seconds())
	}
	if r.Save != "" {
		if err := tensorfile.Write(r.Save, outputs); err != nil {
			return err
		}
	}
	return json.NewEncoder(os.Stdout).Encode(a)
}

func (s *server) run() (outputs tensorfile.Tensors, err error) {
	if s.model == nil {
		if s.model, err = onnx.Open(s.path, onnx.Options{Pool: nn.NewPool(s.threads)}); err != nil {
			return nil, err
		}
	}
	return s.model.Run(context.Background(), s.inputs)
}
