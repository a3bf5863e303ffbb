package conv_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/conv"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

func ExampleResize() {
	x := hilo.Matrix[float32]{Rows: 2, Cols: 1, Data: []float32{0, 12}}
	dst := hilo.Matrix[float32]{Rows: 4, Cols: 1, Data: make([]float32, 4)}
	r := conv.Resizing{X: conv.Scaling{From: 2, To: 4}}
	conv.Resize(nil, dst, x, r)
	fmt.Println(dst.Data)

	r.Interpolation, r.Coordinates = conv.NearestFloor, conv.Asymmetric // PyTorch's "nearest"
	conv.Resize(nil, dst, x, r)
	fmt.Println(dst.Data)
	// Output:
	// [0 3 9 12]
	// [0 0 12 12]
}

func resizer(r conv.Resizing) imageFunction {
	return func(p *nn.Pool, dst, x hilo.Matrix[float32]) { conv.Resize(p, dst, x, r) }
}

// A stretch is a Scaling whose Scale is known in float64.
type stretch struct {
	from, to int
	scale    float64
}

func (s stretch) scaling() conv.Scaling {
	return conv.Scaling{From: s.from, To: s.to, Scale: float32(s.scale)}
}

// coordinate follows the formulas of ONNX's Resize. It undoes their rounding near a pixel or halfway between two.
func (s stretch) coordinate(output int, c conv.Coordinates) float64 {
	i, from, to, scale := float64(output), float64(s.from), float64(s.to), s.scale
	if scale == 0 {
		scale = to / from
	}
	at := (i+0.5)/scale - 0.5
	switch {
	case s.to == 1 && (c == conv.PyTorchHalfPixel || c == conv.AlignCorners):
		at = 0
	case c == conv.SymmetricHalfPixel:
		at += from / 2 * (1 - to/(scale*from))
	case c == conv.AlignCorners:
		at = i * (from - 1) / (to - 1)
	case c == conv.Asymmetric:
		at = i / scale
	}
	if near := math.Round(2*at) / 2; math.Abs(at-near) < 1e-9 {
		at = near
	}
	return min(max(at, 0), from-1)
}

type weightedPixel struct {
	pixel  int
	weight float64
}

func (s stretch) pixels(output int, r conv.Resizing) []weightedPixel {
	at := s.coordinate(output, r.Coordinates)
	below := math.Floor(at)
	if r.Interpolation == conv.Linear && at > below {
		return []weightedPixel{{int(below), below + 1 - at}, {int(below) + 1, at - below}}
	}
	nearest := [...]float64{
		conv.Linear: at, conv.NearestHalfDown: math.Ceil(at - 0.5), conv.NearestHalfUp: math.Floor(at + 0.5),
		conv.NearestFloor: below, conv.NearestCeil: math.Ceil(at),
	}
	return []weightedPixel{{int(nearest[r.Interpolation]), 1}}
}

// checkResize draws the coordinates' rule too, unless pool is nil.
func checkResize(t *testing.T, random *rand.Rand, pool *nn.Pool, down, along stretch, how conv.Interpolation, images, channels int) {
	t.Helper()
	rule := conv.HalfPixel
	if pool != nil {
		rule = conv.Coordinates(random.IntN(5))
	}
	r := conv.Resizing{Y: down.scaling(), X: along.scaling(), Interpolation: how, Coordinates: rule}
	dst := randomMatrix[float32](t, random, images*down.to*along.to, channels)
	x := randomMatrix[float32](t, random, images*down.from*along.from, channels)
	if random.IntN(2) == 0 && x.Rows > 0 && channels > 0 {
		x.Row(random.IntN(x.Rows))[random.IntN(channels)] = pick(random, nan, inf)
	}
	var want, sizes []float64
	for output := range dst.Rows {
		row := output / along.to
		rows, columns := down.pixels(row%down.to, r), along.pixels(output%along.to, r)
		for c := range channels {
			var sum, size float64
			for _, i := range rows {
				for _, j := range columns {
					term := i.weight * j.weight * float64(x.Data[((row/down.to*down.from+i.pixel)*along.from+j.pixel)*x.Stride+c])
					sum, size = sum+term, size+math.Abs(term)
				}
			}
			if len(rows)*len(columns) == 1 {
				size = 0 // A pixel is copied exactly.
			}
			want, sizes = append(want, sum), append(sizes, size)
		}
	}
	what := fmt.Sprintf("%+v on %d images of %d channels", r, images, channels)
	within(t, what, sameHoweverRun(t, what, pool, dst, x, images, resizer(r)), want, sizes, 6*0x1p-24)
}

func randomStretch(random *rand.Rand, size int) stretch {
	s := stretch{from: 1 + random.IntN(size), to: random.IntN(2 * size)}
	if random.IntN(3) == 0 {
		s.scale = pick(random, 2, 3, 0.5, 0.6, 1.1, 1.7, 1.0/3, 2.25)
		s.to = int(float64(s.from)*s.scale) + random.IntN(2)
	}
	return s
}

func TestResizeAtRandom(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	for range trials(16, 700) {
		down, along := randomStretch(random, trials(3, 12)), randomStretch(random, trials(12, 40))
		if random.IntN(4) == 0 {
			down = stretch{from: 1, to: 1}
		}
		how, channels := conv.Interpolation(random.IntN(2)*random.IntN(5)), pick(random, 1, 3, random.IntN(9), random.IntN(trials(5, 90)))
		checkResize(t, random, pool, down, along, how, pick(random, 0, 1, 1, 1, 2, 3), channels)
	}
}

// These channels take every size of piece on each tier, and five outputs both of each size's loops.
func TestResizeOnEveryPixelSize(t *testing.T) {
	random := kt.Random()
	for _, channels := range []int{1, 2, 3, 4, 6, 8, 11, 16, 19, 64 + 16 + 5} {
		for range trials(1, 8) { // Each draws other strides.
			checkResize(t, random, nil, stretch{2, 3, 0}, stretch{3, 5, 0}, conv.Linear, 1, channels)
			checkResize(t, random, nil, stretch{2, 1, 0}, stretch{3, 5, 0}, conv.Linear, 1, channels)
			checkResize(t, random, nil, stretch{1, 2, 0}, stretch{3, 5, 0}, conv.NearestFloor, 1, channels)
		}
	}
}

// One channel that grows, with no gaps between its pixels, has a lane for each output. With gaps it has none.
func TestResizeStretchesOneChannel(t *testing.T) {
	random := kt.Random()
	for trial := range trials(4, 200) {
		from := 9 + random.IntN(trials(9, 400))
		r := conv.Resizing{
			Y: conv.Scaling{From: 4, To: 9}, X: conv.Scaling{From: from, To: max(16, from) + random.IntN(2)*random.IntN(2*from)},
			Interpolation: conv.Interpolation(trial % 2 * (1 + random.IntN(4))), Coordinates: conv.Coordinates(random.IntN(5)),
		}
		x := matrixOf(1, kt.Guarded(t, kt.Mixed[float32](random, trial/2, r.Y.From*from), true)...)
		dst, spaced := zeros(r.Y.To*r.X.To, 1), zeros(r.Y.To*r.X.To, 2).Slice(0, r.Y.To*r.X.To, 0, 1)
		conv.Resize(nil, spaced, x, r)
		for i := range dst.Rows {
			spaced.Data[i] = spaced.Row(i)[0]
		}
		what := fmt.Sprintf("%+v", r)
		kt.Equal(t, what, sameHoweverRun(t, what, nil, dst, x, 1, resizer(r)), spaced.Data[:dst.Rows])
	}
}

// One channel that is exactly doubled has a kernel of its own. Some rules and scales only come near that.
func TestResizeDoublesOneChannel(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	for trial := range trials(3, 400) {
		width, height, images := 16+trial%2*(1+random.IntN(trials(20, 300))), 1+random.IntN(trials(2, 30)), 2
		down, along := stretch{height, (1 + trial%3) * height, 0}, stretch{width, 2 * width, 0}
		r := conv.Resizing{Interpolation: conv.NearestFloor, Coordinates: conv.Asymmetric}
		if trial >= 3 {
			r.Interpolation, r.Coordinates = conv.Interpolation(1+random.IntN(4)), conv.Coordinates(random.IntN(5))
			along.scale = pick(random, 0, 0, 2, 2.25)
		}
		if trial == 7 { // It takes several calls of the kernel.
			r = conv.Resizing{Interpolation: conv.NearestHalfUp}
			down, along = stretch{200, 400, 0}, stretch{301, 602, 0}
		}
		r.Y, r.X = down.scaling(), along.scaling()
		x := matrixOf(1, kt.Guarded(t, kt.Mixed[float32](random, trial%7, images*down.from*along.from), true)...)
		var want []float32
		for row := range images * down.to {
			pixels := x.Data[(row/down.to*down.from+down.pixels(row%down.to, r)[0].pixel)*along.from:]
			for column := range along.to {
				want = append(want, pixels[along.pixels(column, r)[0].pixel])
			}
		}
		what := fmt.Sprintf("%+v", r)
		kt.Equal(t, what, sameHoweverRun(t, what, pool, zeros(len(want), 1), x, images, resizer(r)), want)
	}
}

func TestResizeAcrossStripsAndTasks(t *testing.T) {
	if testing.Short() {
		t.Skip("takes no further path in the assembly")
	}
	random, pool, flat := kt.Random(), newPool(t, 5), stretch{1, 1, 0}
	for _, how := range []conv.Interpolation{conv.Linear, conv.NearestHalfUp} {
		checkResize(t, random, pool, stretch{6, 12, 0}, stretch{40, 80, 0}, how, 2, 230)
		checkResize(t, random, pool, stretch{2, 3, 0}, stretch{3, 2, 0}, how, 1, 17000)
		for _, channels := range []int{1, 1, 3} {
			checkResize(t, random, pool, stretch{47, 35, 0}, stretch{1920, 600, 0}, how, 1, channels)
			checkResize(t, random, pool, stretch{10, 35, 0}, stretch{500, 1100, 0}, how, 2, channels)
			checkResize(t, random, pool, flat, stretch{100, 30000, 300}, how, 2, channels)
			checkResize(t, random, pool, flat, stretch{30000, 100, 1.0 / 300}, how, 2, channels)
		}
	}
}

// Whatever the pixels are, a result of their own size is a copy, and so is every other output of one with twice the gaps.
func TestResizeLeavesOutWeightsOfZero(t *testing.T) {
	const side, channels = 3, 5
	random := kt.Random()
	for kind := range 7 {
		x := matrixOf(channels, kt.Mixed[float32](random, kind, side*side*channels)...)
		for step := 1; step <= 2; step++ {
			s := conv.Scaling{From: side, To: (side-1)*step + 1}
			dst := zeros(s.To*s.To, channels)
			kt.OnEveryTier(func() {
				conv.Resize(nil, dst, x, conv.Resizing{Y: s, X: s, Coordinates: conv.AlignCorners})
				for i := range x.Rows {
					kt.Equal(t, fmt.Sprint("pixel ", i), dst.Row(i/side*step*s.To+i%side*step), x.Row(i))
				}
			})
		}
	}
}
