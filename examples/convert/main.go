// Convert rewrites a safetensors checkpoint in another floating-point format.
//
//	convert model.safetensors model-bf16.safetensors -to bf16
//
// Each value is rounded once, to nearest even. Metadata and other tensors are kept as they are.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/atomicfile"
	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/infer/safetensors"
)

func main() { cli.Main("convert", run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := cli.NewFlags(stderr, "convert", "Converts the floating-point tensors of a safetensors file.", "IN", "OUT")
	to := flags.String("to", "", "the `format` to write: "+formatNames)
	saturate := flags.Bool("saturate", false, "turn overflows, which are otherwise refused, and infinities into the largest finite value")
	paths, err := flags.Parse(args)
	if err != nil {
		return err
	}
	target, ok := formats[strings.ToLower(*to)]
	if !ok {
		return flags.Misuse("-to must be %s, not %q", formatNames, *to)
	}
	if err := atomicfile.CheckDistinct(paths[0], paths[1]); err != nil {
		return err
	}
	in, err := safetensors.Open(paths[0])
	if err != nil {
		return err
	}
	defer in.Close()

	c := newConverter(target, *saturate)
	err = atomicfile.Write(paths[1], func(out *os.File) error {
		return convertFile(ctx, c, out, in, stdout, stderr)
	})
	if err == nil {
		fmt.Fprintf(stdout, "wrote %d tensors to %s on the %v tier\n", len(in.Tensors), paths[1], hilo.ActiveTier())
	}
	return err
}

func convertFile(ctx context.Context, c *converter, out io.Writer, in *safetensors.File, stdout, stderr io.Writer) error {
	// With the widest elements first, every tensor is aligned, and a loader can map and hilo.View it.
	sources := slices.SortedStableFunc(slices.Values(in.Tensors), func(a, b safetensors.Tensor) int {
		return cmp.Compare(c.resultType(b.DType).Bits(), c.resultType(a.DType).Bits())
	})
	results := slices.Clone(sources)
	var total int64
	var nameWidth int
	for i, t := range sources {
		results[i].DType = c.resultType(t.DType)
		total += t.Size()
		nameWidth = max(nameWidth, min(len(t.Name), 100))
	}
	if err := safetensors.WriteHeader(out, in.Metadata, results); err != nil {
		return err
	}

	bar := cli.Progress(stderr, "converting", total)
	defer bar.Clear()
	buffer := make([]byte, pieceSize)
	for _, t := range sources {
		s := newStatistics()
		err := t.Pieces(buffer, func(piece []byte) error {
			_, err := out.Write(c.convert(piece, t.DType, &s))
			bar.Add(len(piece))
			return cmp.Or(err, ctx.Err())
		})
		if err != nil {
			return err
		}
		bar.Clear()
		fmt.Fprintf(stdout, "%-*s  %-7s  %-14s  %s\n", nameWidth, t.Name, t.DType, fmt.Sprint(t.Shape), s.describe(t.DType))
		warning, err := c.judge(t, s)
		if err != nil {
			return err
		}
		if warning != "" {
			fmt.Fprintf(stderr, "warning: %s: %s\n", t.Name, warning)
		}
	}
	return ctx.Err()
}
