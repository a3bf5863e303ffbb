package hiloblas_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/hilo/hilo/hiloblas"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
	"gonum.org/v1/gonum/blas"
	gonumblas "gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/mat"
)

// These tests hold LAPACK to gonum's own results, on matrices that are hard for it.

var ours, gonums, reference = hiloblas.LAPACK{}, gonum.Implementation{}, gonumblas.Implementation{}

// A kind of matrix gives the element at i and j, from a random x. n is the shorter side.
var kinds = []struct {
	name    string
	element func(i, j, n int, x float64) float64
}{
	{"random", func(_, _, _ int, x float64) float64 { return x }},
	{"huge", func(_, _, _ int, x float64) float64 { return x * 1e300 }},
	{"tiny", func(_, _, _ int, x float64) float64 { return x * 1e-300 }},
	{"zero", func(_, _, _ int, _ float64) float64 { return 0 }},
	{"ones", func(_, _, _ int, _ float64) float64 { return 1 }},
	{"diagonal", func(i, j, _ int, x float64) float64 { return only(i == j, x) }},
	{"blocks", func(i, j, _ int, x float64) float64 { return only(i/7 == j/7 && i%11 != 3 && j%11 != 3, x) }},
	{"sparse", func(_, _, _ int, x float64) float64 { return only(x > 2, 1) }},
	{"Hilbert", func(i, j, _ int, _ float64) float64 { return 1 / float64(i+j+1) }},
	{"path", func(i, j, _ int, _ float64) float64 { return only(i == j+1 || j == i+1, 1) }},
	{"Wilkinson", func(i, j, n int, _ float64) float64 {
		return only(i == j, math.Abs(float64(i-n/2))) + only(i == j+1 || j == i+1, 1)
	}},
	{"clustered", func(i, j, _ int, x float64) float64 { return only(i == j, 1) + 1e-14*x }},
	{"falling", func(i, j, n int, x float64) float64 { return math.Ldexp(x, -(i+j)*300/n) }},
	{"rising", func(i, j, n int, x float64) float64 { return math.Ldexp(x, min((i+j)*300/n, 900)) }},
	{"wild", func(_, _, _ int, x float64) float64 { return math.Ldexp(x, int(1e6*x)%900) }},
}

func only(condition bool, x float64) float64 {
	if condition {
		return x
	}
	return 0
}

// eachKind gives the test a matrix of each kind and shape.
func eachKind(t *testing.T, shapes [][2]int, test func(t *testing.T, a *mat.Dense)) {
	for _, shape := range shapes {
		for _, kind := range kinds {
			t.Run(fmt.Sprint(kind.name, shape), func(t *testing.T) {
				random, a := kt.Random(), mat.NewDense(shape[0], shape[1], nil)
				a.Apply(func(i, j int, _ float64) float64 {
					return kind.element(i, j, slices.Min(shape[:]), random.NormFloat64())
				}, a)
				test(t, a)
			})
		}
	}
}

func elements(a *mat.Dense) []float64 { return a.RawMatrix().Data }

func largest(x []float64) float64 { return floats.Norm(x, math.Inf(1)) }

// padded copies a into wider rows, with NaNs between them.
func padded(a *mat.Dense) (view *mat.Dense, data []float64, stride int) {
	m, n := a.Dims()
	data = slices.Repeat([]float64{math.NaN()}, m*(n+3))
	view = mat.NewDense(m, n+3, data).Slice(0, m, 0, n).(*mat.Dense)
	view.Copy(a)
	return view, data[:len(data)-3], n + 3
}

// near allows for the rounding errors of a stable method on a matrix of order n and that scale.
func near(t *testing.T, what string, got, want mat.Matrix, n int, scale float64) {
	t.Helper()
	var difference mat.Dense
	difference.Sub(got, want)
	if d := elements(&difference); floats.HasNaN(d) || largest(d) > float64(n)*5e-16*scale {
		t.Errorf("%s is off by %g, at a scale of %g", what, largest(d), scale)
	}
}

func times3(a, b, c mat.Matrix) *mat.Dense {
	var product mat.Dense
	product.Product(a, b, c)
	return &product
}

func identity(n int) mat.Matrix { return mat.NewDiagDense(n, slices.Repeat([]float64{1}, n)) }

func orthonormal(t *testing.T, what string, columns mat.Matrix) {
	t.Helper()
	m, n := columns.Dims()
	near(t, what+" times its transpose", times3(columns.T(), columns, identity(n)), identity(n), m, 1)
}

func column(x []float64) mat.Matrix { return mat.NewVecDense(len(x), x) }

func eigen(t *testing.T, l lapack.Float64, job lapack.EVJob, ul blas.Uplo, a *mat.Dense) ([]float64, *mat.Dense) {
	n, _ := a.Dims()
	vectors, data, stride := padded(a)
	for i := range n {
		for j := range n {
			if i != j && i < j != (ul == blas.Upper) {
				vectors.Set(i, j, math.NaN())
			}
		}
	}
	values := make([]float64, n)
	if !l.Dsyev(job, ul, n, data, stride, values, make([]float64, 3*n), 3*n) {
		t.Fatalf("%T doesn't converge", l)
	}
	return values, vectors
}

func symmetrize(a *mat.Dense) {
	a.Apply(func(i, j int, _ float64) float64 { return a.At(min(i, j), max(i, j)) }, a)
}

func TestEigenResults(t *testing.T) {
	eachKind(t, [][2]int{{33, 33}, {70, 70}, {101, 101}}[:3/kt.Stride(3)], func(t *testing.T, a *mat.Dense) {
		symmetrize(a)
		for _, ul := range []blas.Uplo{blas.Upper, blas.Lower} {
			want, _ := eigen(t, gonums, lapack.EVCompute, ul, a) // Without vectors, gonum panics on tiny and huge matrices.
			n, norm := len(want), largest(want)
			values, _ := eigen(t, ours, lapack.EVNone, ul, a)
			near(t, "a value alone", column(values), column(want), n, norm)
			values, vectors := eigen(t, ours, lapack.EVCompute, ul, a)
			near(t, "a value", column(values), column(want), n, norm)
			near(t, "the product", times3(vectors, mat.NewDiagDense(n, values), vectors.T()), a, n, norm)
			orthonormal(t, "V", vectors)
		}
	})
}

func svd(t *testing.T, l lapack.Float64, jobU, jobVT lapack.SVDJob, a *mat.Dense) (values []float64, u, vt *mat.Dense) {
	m, n := a.Dims()
	k, cols, rows := min(m, n), m, n
	if jobU != lapack.SVDAll {
		cols = k
	}
	if jobVT != lapack.SVDAll {
		rows = k
	}
	_, data, stride := padded(a)
	u, uData, ldu := padded(mat.NewDense(m, cols, nil))
	vt, vtData, ldvt := padded(mat.NewDense(rows, n, nil))
	values, work := make([]float64, k), make([]float64, 5*(m+n))
	if !l.Dgesvd(jobU, jobVT, m, n, data, stride, values, uData, ldu, vtData, ldvt, work, len(work)) {
		t.Fatalf("%T doesn't converge", l)
	}
	return values, u, vt
}

func TestSVDResults(t *testing.T) {
	shapes := [][2]int{{40, 33}, {33, 70}, {97, 97}, {150, 49}, {50, 65}}
	eachKind(t, shapes[:len(shapes)/kt.Stride(2)], func(t *testing.T, a *mat.Dense) {
		want, _, _ := svd(t, gonums, lapack.SVDNone, lapack.SVDNone, a)
		m, n := a.Dims()
		k := len(want)
		for _, job := range []lapack.SVDJob{lapack.SVDStore, lapack.SVDAll} {
			values, u, vt := svd(t, ours, job, job, a)
			near(t, "a value", column(values), column(want), max(m, n), want[0])
			near(t, "the product", times3(u.Slice(0, m, 0, k), mat.NewDiagDense(k, values), vt.Slice(0, k, 0, n)), a, 2*max(m, n), want[0])
			orthonormal(t, "U", u)
			orthonormal(t, "V", vt.T())
		}
	})
}

// jacobi returns the eigenvalues of a positive definite matrix, with nearly all their digits however it is graded.
func jacobi(original *mat.Dense) (values []float64) {
	a := mat.DenseCopyOf(original)
	n, _ := a.Dims()
	for range 6 {
		for p := range n {
			for q := range p {
				sin, cos := math.Sincos(math.Atan(2*a.At(p, q)/(a.At(p, p)-a.At(q, q))) / 2)
				reference.Drot(n, elements(a)[p*n:], 1, elements(a)[q*n:], 1, cos, sin)
				reference.Drot(n, elements(a)[p:], n, elements(a)[q:], n, cos, sin)
			}
		}
	}
	for i := range n {
		values = append(values, a.At(i, i))
	}
	slices.Sort(values)
	return values
}

func worstRelativeError(got, want []float64) (worst float64) {
	for i := range want {
		worst = max(worst, math.Abs(got[i]/want[i]-1))
	}
	return worst
}

// The small eigenvalues of a graded matrix lie far below the rounding errors of the large ones, and still have most of their digits.
func TestSmallEigenvaluesKeepTheirDigits(t *testing.T) {
	const n, trials = 48, 20
	random := kt.Random()
	for _, c := range []struct {
		ul    blas.Uplo
		grade int
	}{{blas.Lower, -3}, {blas.Upper, 3}} {
		for _, job := range []lapack.EVJob{lapack.EVNone, lapack.EVCompute} {
			var digitsLost float64
			for range trials {
				a := mat.NewDense(n, n, nil)
				a.Apply(func(i, j int, _ float64) float64 { return math.Ldexp(only(i == j, 20)+random.Float64(), c.grade*(i+j)) }, a)
				symmetrize(a)
				want := jacobi(a)
				got, _ := eigen(t, ours, job, c.ul, a)
				theirs, _ := eigen(t, gonums, job, c.ul, a)
				digitsLost += math.Log10(worstRelativeError(got, want)/worstRelativeError(theirs, want)) / trials
			}
			if !(digitsLost < 0.5) {
				t.Errorf("%c, %c: %.1f fewer digits than gonum's", job, c.ul, digitsLost)
			}
		}
	}
}

// Elements that span hundreds of orders of magnitude make the iterations' squares and cosines underflow.
func TestValuesOfBandsWithAWideRange(t *testing.T) {
	const n = 32
	random := kt.Random()
	for trial := range 400 {
		a := mat.NewDense(n, n, nil)
		a.Apply(func(i, j int, _ float64) float64 {
			return only(j == i+1 || j == i && trial%2 == 1, math.Ldexp(random.NormFloat64(), -random.IntN(800)))
		}, a)
		if trial == 0 {
			a.Zero()
			a.Set(0, 1, 1e-162)
			a.Set(2, 3, 1e-6)
		}
		a.Set(1, 2, 1)
		got, _, _ := svd(t, ours, lapack.SVDNone, lapack.SVDNone, a)
		want, _, _ := svd(t, gonums, lapack.SVDStore, lapack.SVDStore, a)
		near(t, fmt.Sprint("a singular value of matrix ", trial), column(got), column(want), n, largest(want))

		symmetrize(a)
		got, _ = eigen(t, ours, lapack.EVNone, blas.Upper, a)
		want, vectors := eigen(t, ours, lapack.EVCompute, blas.Upper, a)
		near(t, fmt.Sprint("matrix ", trial), times3(vectors, mat.NewDiagDense(n, want), vectors.T()), a, n, largest(want))
		near(t, fmt.Sprint("an eigenvalue of matrix ", trial), column(got), column(want), n, largest(want))
	}
}

// gonum's values for this are off by 3e-5.
func TestEigenvaluesOfASmallMatrixWithAWideRange(t *testing.T) {
	a := mat.NewDense(4, 4, []float64{0, 1e-160, 0, 0, 1e-160, 0, 1, 0, 0, 1, 0, 1, 0, 0, 1, 0})
	got, _ := eigen(t, ours, lapack.EVNone, blas.Upper, a)
	near(t, "an eigenvalue", column(got), column([]float64{-math.Sqrt2, 0, 0, math.Sqrt2}), 4, 1)
}

func TestAClosedPoolPanicsBeforeLAPACKWrites(t *testing.T) {
	const n = 100
	l := hiloblas.LAPACK{Pool: nn.NewPool(2)}
	l.Pool.Close()
	before := kt.Ordinary[float64](kt.Random(), n*n+n)
	all, work := slices.Clone(before), make([]float64, 64*n)
	a, values := all[:n*n], all[n*n:]
	for name, call := range map[string]func(){
		"Dgetrf": func() { l.Dgetrf(n, n, a, n, make([]int, n)) },
		"Dpotrf": func() { l.Dpotrf(blas.Upper, n, a, n) },
		"Dgeqrf": func() { l.Dgeqrf(n, n, a, n, values, work, len(work)) },
		"Dsyev":  func() { l.Dsyev(lapack.EVNone, blas.Upper, n, a, n, values, work, len(work)) },
		"Dgelqf": func() { l.Dgelqf(n, n, a, n, values, work, len(work)) },
		"Dorgqr": func() { l.Dorgqr(n, n, n, a, n, values, work, len(work)) },
		"Dorglq": func() { l.Dorglq(n, n, n, a, n, values, work, len(work)) },
		"Dormqr": func() { l.Dormqr(blas.Left, blas.Trans, n, 1, n, before, n, before[:n], values, 1, work, len(work)) },
		"Dgels":  func() { l.Dgels(blas.NoTrans, n, n, 1, a, n, values, 1, work, len(work)) },
		"Dgeqp3": func() { l.Dgeqp3(n, n, a, n, make([]int, n), values, work, len(work)) },
		"Dgeev": func() {
			l.Dgeev(lapack.LeftEVNone, lapack.RightEVNone, n, a, n, values, values, nil, 1, nil, 1, work, len(work))
		},
		"Dgesvd": func() { l.Dgesvd(lapack.SVDNone, lapack.SVDNone, n, n, a, n, values, nil, 1, nil, 1, work, len(work)) },
	} {
		kt.Panics(t, call, "the Pool is closed")
		kt.Equal(t, name, all, before)
		copy(all, before)
	}
}

func TestSmallSingularValuesKeepTheirDigits(t *testing.T) {
	const n = 70
	for name, grade := range map[string]func(int) int{
		"falling": func(i int) int { return -3 * i },
		"rising":  func(i int) int { return 3 * i },
		"valley":  func(i int) int { return 6 * max(i-n/2, n/2-i) },
		"jagged":  func(i int) int { return i * i % 31 },
	} {
		random := kt.Random()
		a := mat.NewDense(n, n, nil)
		a.Apply(func(i, j int, _ float64) float64 {
			return only(j == i || j == i+1, math.Ldexp(1+random.Float64(), grade(i)))
		}, a)
		got, _, _ := svd(t, ours, lapack.SVDStore, lapack.SVDStore, a)
		want, _, _ := svd(t, gonums, lapack.SVDNone, lapack.SVDNone, a)
		if worst := worstRelativeError(got, want); !(worst < 1e-13) {
			t.Errorf("%s: a value is off by %g of itself", name, worst)
		}
	}
}

func triangles(a *mat.Dense) (unitLower, upper *mat.Dense) {
	m, n := a.Dims()
	unitLower, upper = mat.NewDense(m, min(m, n), nil), mat.NewDense(min(m, n), n, nil)
	unitLower.Apply(func(i, j int, _ float64) float64 { return only(i == j, 1) + only(i > j, a.At(i, j)) }, unitLower)
	upper.Apply(func(i, j int, _ float64) float64 { return only(i <= j, a.At(i, j)) }, upper)
	return unitLower, upper
}

var factorShapes = [][2]int{{105, 105}, {73, 140}, {150, 80}}

func TestLUResults(t *testing.T) {
	eachKind(t, factorShapes[:3/kt.Stride(3)], func(t *testing.T, a *mat.Dense) {
		m, n := a.Dims()
		factors, data, stride := padded(a)
		pivots := make([]int, min(m, n))
		ok := ours.Dgetrf(m, n, data, stride, pivots)
		lower, upper := triangles(factors)
		singular := false
		for i := range pivots {
			singular = singular || upper.At(i, i) == 0
		}
		if ok == singular {
			t.Errorf("it returns %v, and a pivot of 0 is %v", ok, singular)
		}
		if largest(elements(lower)) > 1 {
			t.Error("a pivot is not the largest of its column")
		}
		gonums.Dlaswp(n, elements(a), n, 0, len(pivots)-1, pivots, 1)
		near(t, "L*U", times3(lower, upper, identity(n)), a, n, largest(elements(upper)))
	})
}

func TestQRResults(t *testing.T) {
	eachKind(t, factorShapes[:3/kt.Stride(3)], func(t *testing.T, a *mat.Dense) {
		m, n := a.Dims()
		k := min(m, n)
		factors, data, stride := padded(a)
		tau, work := make([]float64, k), make([]float64, n)
		ours.Dgeqrf(m, n, data, stride, tau, work, n)
		q, r := triangles(factors)
		gonums.Dorgqr(m, k, k, elements(q), k, tau, work, n)
		orthonormal(t, "Q", q)
		near(t, "Q*R", times3(q, r, identity(n)), a, m, largest(elements(r)))
	})
}

// A lapackCall is a valid call on a square matrix, by the method's name.
type lapackCall struct {
	name string
	args []any
}

func lapackCalls(a []float64, n int) (calls []lapackCall) {
	work, ints, values := make([]float64, 5*n), make([]int, n), make([]float64, n)
	add := func(name string, args ...any) { calls = append(calls, lapackCall{name, args}) }
	for _, norm := range []lapack.MatrixNorm{lapack.MaxRowSum, lapack.MaxColumnSum, lapack.MaxAbs} {
		add("Dlange", norm, n, n, a, n, work[:n])
		for _, ul := range []blas.Uplo{blas.Upper, blas.Lower} {
			add("Dlansy", norm, ul, n, a, n, work[:n])
			for _, d := range []blas.Diag{blas.Unit, blas.NonUnit} {
				add("Dlantr", norm, ul, d, n, n, a, n, work[:n])
				add("Dtrcon", norm, ul, d, n, a, n, work[:3*n], ints)
			}
		}
		add("Dgecon", norm, n, a, n, 3.0, work[:4*n], ints)
	}
	add("Dpocon", blas.Upper, n, a, n, 3.0, work[:3*n], ints)
	add("Dpocon", blas.Lower, n, a, n, 3.0, work[:3*n], ints)
	add("Dgetrf", n, n, a, n, ints)
	add("Dpotrf", blas.Upper, n, a, n)
	add("Dgeqrf", n, n, a, n, values, work[:n], n)
	add("Dgelqf", n, n, a, n, values, work[:n], n)
	tau := slices.Repeat([]float64{0x1p-10}, n)
	for _, name := range []string{"qr", "lq"} {
		add("Dorg"+name, n, n, n, a, n, tau, work[:n], n)
		add("Dorm"+name, blas.Left, blas.Trans, n, 3, n, a, n, tau, a[:3*n], 3, work[:3], 3)
		add("Dorm"+name, blas.Right, blas.NoTrans, 3, n, n, a, n, tau, a[:3*n], n, work[:3], 3)
	}
	add("Dgels", blas.NoTrans, n, n, 3, a, n, a[:3*n], 3, work[:2*n], 2*n)
	add("Dgeqp3", n, n, a, n, make([]int, n), values, work[:3*n+1], 3*n+1)
	add("Dgeev", lapack.LeftEVNone, lapack.RightEVCompute, n, a, n, values, values, []float64(nil), 1, a, n, work[:4*n], 4*n)
	add("Dsyev", lapack.EVCompute, blas.Upper, n, a, n, values, work[:3*n-1], 3*n-1)
	add("Dgesvd", lapack.SVDAll, lapack.SVDStore, n, n, a, n, values, a, n, a, n, work, 5*n)
	add("Dgesvd", lapack.SVDNone, lapack.SVDAll, n, n, a, n, values, []float64(nil), 1, a, n, work, 5*n)
	return calls
}

// on runs the call on copies of its slices, and returns those of floats.
func (c lapackCall) on(l any) (result any, memory []float64, failure string) {
	var args []reflect.Value
	for _, arg := range c.args {
		if x, ok := arg.([]float64); ok {
			x = slices.Clip(slices.Clone(x))
			defer func() { memory = append(memory, x...) }()
			arg = x
		}
		args = append(args, reflect.ValueOf(arg))
	}
	defer func() {
		if p := recover(); p != nil {
			failure = fmt.Sprint(p)
		}
	}()
	for _, v := range reflect.ValueOf(l).MethodByName(c.name).Call(args) {
		result = v.Interface()
	}
	return result, nil, ""
}

// dominant is symmetric and positive definite.
func dominant(random *rand.Rand, n int) []float64 {
	a := mat.NewDense(n, n, nil)
	a.Apply(func(i, j int, _ float64) float64 { return only(i == j, float64(n)) + random.Float64() - 0.5 }, a)
	symmetrize(a)
	return elements(a)
}

func TestLAPACKReturnsWhatGonumDoes(t *testing.T) {
	const n = 101
	for name, spoil := range map[string]func(a []float64){
		"ordinary":      func([]float64) {},
		"lopsided":      func(a []float64) { floats.Scale(40, a[n*n/2:]) },
		"NaN":           func(a []float64) { a[40*n+40] = math.NaN() },
		"Inf":           func(a []float64) { a[40*n+40] = math.Inf(1) },
		"zero row":      func(a []float64) { clear(a[40*n:][:n]) },
		"tiny pivot":    func(a []float64) { a[40*n+40] = 1e-305 },
		"tiny elements": func(a []float64) { floats.Scale(1e-300, a) },
		"huge elements": func(a []float64) { floats.Scale(1e150, a) },
	} {
		a := dominant(kt.Random(), n)
		spoil(a)
		for _, c := range lapackCalls(a, n) {
			if (name == "NaN" || name == "Inf") && (c.name == "Dsyev" || c.name == "Dgesvd") && testing.Short() {
				continue // gonum takes long to give up.
			}
			if (name == "NaN" || name == "Inf") && c.name == "Dgeev" { // gonum's may never return.
				if first, _, failure := c.on(ours); first != n {
					t.Errorf("%s: Dgeev gives %v %s, want %d", name, first, failure, n)
				}
				continue
			}
			got, _, gotFailure := c.on(ours)
			want, _, wantFailure := c.on(gonums)
			x, isNumber := got.(float64)
			y, _ := want.(float64)
			alike := got == want || isNumber && (math.Abs(x/y-1) < 1e-9 || math.IsNaN(x) && math.IsNaN(y))
			if !alike || gotFailure != wantFailure {
				t.Errorf("%s: %s(%c) gives %v %s, and gonum's %v %s", name, c.name, c.args[0], got, gotFailure, want, wantFailure)
			}
		}
	}
}

func TestLAPACKPanicsAsGonumDoes(t *testing.T) {
	const n = 100
	for _, c := range lapackCalls(dominant(kt.Random(), n), n) {
		panics := 0
		for at, arg := range c.args {
			var spoiled []any
			switch arg := arg.(type) {
			case []float64:
				spoiled = []any{arg[:max(len(arg)-1, 0)]}
			case []int:
				spoiled = []any{arg[1:]}
			case float64:
				spoiled = []any{-1.0}
			case int:
				spoiled = []any{-2, arg - 1}
			default:
				spoiled = spoil(arg)
			}
			for _, c.args[at] = range spoiled {
				_, got, gotFailure := c.on(ours)
				_, want, wantFailure := c.on(gonums)
				if gotFailure != wantFailure || gotFailure != "" && !slices.Equal(got, want) {
					t.Errorf("%s with a bad argument %d panics with %q, and gonum's with %q", c.name, at, gotFailure, wantFailure)
				}
				if gotFailure != "" {
					panics++
				}
			}
			c.args[at] = arg
		}
		if panics == 0 {
			t.Errorf("%s never panicked", c.name)
		}
	}
}

func TestLAPACKHasTheSameBitsWithAPool(t *testing.T) {
	const n = 200
	pooled := hiloblas.LAPACK{Pool: newPool(t)}
	for _, c := range lapackCalls(dominant(kt.Random(), n), n) {
		_, got, _ := c.on(pooled)
		_, want, _ := c.on(ours)
		kt.Equal(t, c.name, got, want)
	}
}
