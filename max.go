package hilo

// FMax sets dst[i] to the larger of a[i] and b[i], where -0 < +0.
// It ignores a NaN, and gives one only if both are.
// It panics if the lengths differ, or dst overlaps a source in part.
func FMax[T Float](dst, a, b []T) { mapFMax(dst, a, b) }

// FMin sets dst[i] to the smaller of a[i] and b[i], where -0 < +0.
// It ignores a NaN, and gives one only if both are.
// It panics if the lengths differ, or dst overlaps a source in part.
func FMin[T Float](dst, a, b []T) { mapFMin(dst, a, b) }

// Max sets dst[i] to the larger of a[i] and b[i], where -0 < +0.
// A NaN in either gives NaN.
// It panics if the lengths differ, or dst overlaps a source in part.
func Max[T Float](dst, a, b []T) { mapMax(dst, a, b) }

// Min sets dst[i] to the smaller of a[i] and b[i], where -0 < +0.
// A NaN in either gives NaN.
// It panics if the lengths differ, or dst overlaps a source in part.
func Min[T Float](dst, a, b []T) { mapMin(dst, a, b) }

// FMax3 is [FMax] of three sources.
func FMax3[T Float](dst, a, b, c []T) { mapFMax3(dst, a, b, c) }

// FMin3 is [FMin] of three sources.
func FMin3[T Float](dst, a, b, c []T) { mapFMin3(dst, a, b, c) }

// Max3 is [Max] of three sources.
func Max3[T Float](dst, a, b, c []T) { mapMax3(dst, a, b, c) }

// Min3 is [Min] of three sources.
func Min3[T Float](dst, a, b, c []T) { mapMin3(dst, a, b, c) }

// FMaxScalar is [FMax] of a[i] and s, which is first rounded to T.
func FMaxScalar[T Float](dst, a []T, s float64) { mapFMaxScalar(dst, a, s) }

// FMinScalar is [FMin] of a[i] and s, which is first rounded to T.
func FMinScalar[T Float](dst, a []T, s float64) { mapFMinScalar(dst, a, s) }

// MaxScalar is [Max] of a[i] and s, which is first rounded to T.
func MaxScalar[T Float](dst, a []T, s float64) { mapMaxScalar(dst, a, s) }

// MinScalar is [Min] of a[i] and s, which is first rounded to T.
func MinScalar[T Float](dst, a []T, s float64) { mapMinScalar(dst, a, s) }

// FMax3FTZ is [FMax3] after each subnormal operand has become a zero of its
// sign, as in PTX's max.ftz.f32.
func FMax3FTZ(dst, a, b, c []float32) { mapFMax3FTZ(dst, a, b, c) }

// FMin3FTZ is [FMin3] after each subnormal operand has become a zero of its
// sign, as in PTX's min.ftz.f32.
func FMin3FTZ(dst, a, b, c []float32) { mapFMin3FTZ(dst, a, b, c) }

// Clamp sets dst[i] to Min(Max(x[i], lo), hi), with the bounds rounded to T.
// So a NaN stays a NaN, a bound that is NaN gives NaN, and if lo > hi every
// number becomes hi. It panics as [Max] does.
func Clamp[T Float](dst, x []T, lo, hi float64) { mapClamp(dst, x, lo, hi) }
