// Onnx says what an ONNX file takes and gives, and whether it can run. With inputs, it runs it and times its operators.
//
//	onnx model.onnx
//	onnx model.onnx inputs.safetensors -save outputs.safetensors
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/examples/internal/tensorfile"
	"github.com/hilo/hilo/infer/onnx"
	"github.com/hilo/hilo/nn"
)

type tensors = tensorfile.Tensors

type options struct {
	model, inputs, save   string
	runs, threads, memory int
}

func main() { cli.Main("onnx", run) }

func parseOptions(args []string, stderr io.Writer) (o options, err error) {
	const summary = "Describes an ONNX file. With INPUTS, a safetensors file that has a tensor for each input, it also runs it."
	flags := cli.NewFlags(stderr, "onnx", summary, "MODEL", "[INPUTS]")
	flags.StringVar(&o.save, "save", "", "write the outputs to this safetensors `file`")
	flags.IntVar(&o.runs, "runs", 3, "the number of runs to time after the first")
	flags.IntVar(&o.threads, "threads", runtime.GOMAXPROCS(0), "the number of threads")
	flags.IntVar(&o.memory, "memory", 0, "the limit on a run's tensors, in `MiB` (default 4096)")
	operands, err := flags.Parse(args)
	switch {
	case err != nil:
		return o, err
	case o.threads < 1 || o.runs < 0 || o.memory < 0 || o.memory > 1<<30:
		return o, flags.Misuse("-threads must be at least 1, -runs at least 0, and -memory from 0 to %d", 1<<30)
	case len(operands) == 2:
		o.inputs = operands[1]
	case o.save != "" || flags.Given("runs"):
		return o, flags.Misuse("-save and -runs need INPUTS")
	}
	o.model, o.threads = operands[0], min(o.threads, runtime.GOMAXPROCS(0))
	return o, nil
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parseOptions(args, stderr)
	if err != nil {
		return err
	}
	pool := nn.NewPool(o.threads)
	defer pool.Close()
	start := time.Now()
	model, err := cli.Await(ctx, func() (*onnx.Model, error) {
		return onnx.Open(o.model, onnx.Options{Pool: pool, MemoryLimit: int64(o.memory) << 20})
	})
	if refusal, ok := errors.AsType[*onnx.UnsupportedError](err); ok {
		printRefusal(stdout, refusal)
		return fmt.Errorf("%s can't run", o.model)
	}
	if err != nil {
		return err
	}
	defer model.Close()
	opening := time.Since(start)
	printModel(stdout, model)
	if o.inputs == "" {
		return nil
	}
	if o.save != "" {
		if err := cli.CheckOutput(o.save, o.model, append(model.Metadata().ExternalFiles, o.inputs)...); err != nil {
			return err
		}
	}
	inputs, err := tensorfile.Read(o.inputs)
	if err != nil {
		return err
	}

	start = time.Now()
	outputs, times, err := model.Profile(ctx, inputs)
	if err != nil {
		return err
	}
	first := time.Since(start)
	printOutputs(stdout, model.Outputs(), outputs)
	if o.save != "" {
		if err := tensorfile.Write(o.save, outputs); err != nil {
			return err
		}
	}
	fmt.Fprintf(stdout, "\nopened in %s, first run in %s; tier %v, threads %d\n", ms(opening), ms(first), hilo.ActiveTier(), o.threads)
	return timeRuns(ctx, stdout, model, inputs, o.runs, times)
}

// timeRuns prints the times of the fastest of so many runs. With none, it prints those that it is given.
func timeRuns(ctx context.Context, stdout io.Writer, model *onnx.Model, inputs tensors, runs int, best []onnx.NodeTime) error {
	var fastest time.Duration
	for i := range runs {
		start := time.Now()
		_, times, err := model.Profile(ctx, inputs)
		if err != nil {
			return err
		}
		if took := time.Since(start); i == 0 || took < fastest {
			fastest, best = took, times
		}
	}
	if runs > 0 {
		fmt.Fprintf(stdout, "the fastest of %d more runs took %s\n", runs, ms(fastest))
	}
	printTimes(stdout, best)
	return nil
}
