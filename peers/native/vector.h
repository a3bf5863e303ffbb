// A vector of LANES floats, hilo's width, and the loops that bare.c and sleef.c share.
// Lengths are multiples of 128, so no loop has a tail.
#include "serve.h"

#if defined(__aarch64__)
#include <arm_neon.h>
typedef float32x4_t vector;
typedef float16x4_t halves;
#define MAX vmaxq_f32
#define MAX_DOUBLES(a, b) (vector) vmaxq_f64((float64x2_t)(a), (float64x2_t)(b))
#define FMA(a, b, c) vfmaq_f32(c, a, b)
#define NARROW vcvt_f16_f32
#define WIDEN vcvt_f32_f16
#define CHAINS 24 // enough independent sums to fill every FMA unit
#else
#include <immintrin.h>
#if LANES == 16
typedef __m512 vector;
typedef __m256i halves;
#define X86(op) _mm512_##op
#elif LANES == 8
typedef __m256 vector;
typedef __m128i halves;
#define X86(op) _mm256_##op
#else
#error "hilo is not using this CPU's vectors"
#endif
#define MAX X86(max_ps)
#define MAX_DOUBLES(a, b) (vector) X86(max_pd)(X86(castps_pd)(a), X86(castps_pd)(b))
#define FMA X86(fmadd_ps)
#define NARROW(v) X86(cvtps_ph)(v, _MM_FROUND_TO_NEAREST_INT)
#define WIDEN X86(cvtph_ps)
#define CHAINS 12
#endif

// Folds through halves, as a tuned reduction ends.
static inline float largest_lane(vector v) {
#if defined(__aarch64__)
    return vmaxvq_f32(v);
#elif LANES == 16
    return _mm512_reduce_max_ps(v);
#else
    __m128 m = _mm_max_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    m = _mm_max_ps(m, _mm_movehl_ps(m, m));
    return _mm_max_ss(m, _mm_movehdup_ps(m))[0];
#endif
}

// Arguments: dst, x, (y,) n.
#define MAP(name, to, from, sources, expression)                            \
    static void name(args arg) {                                            \
        to *dst = BUFFER(to, 0);                                            \
        const from *x = BUFFER(from, 1), *y = BUFFER(from, sources);        \
        (void)y;                                                            \
        for (int64_t left = arg[sources + 1] / LANES; left > 0;             \
             left -= 8, dst += 8, x += 8, y += 8) {                         \
            _Pragma("GCC unroll 8") for (int i = 0; i < 8; i++) dst[i] = expression; \
        }                                                                   \
    }

// Arguments: x, n. Eight accumulators hide the latency.
#define REDUCE(name, op)                                                    \
    static void name(args arg) {                                            \
        const vector *x = BUFFER(vector, 0), *end = x + arg[1] / LANES;     \
        vector m[8];                                                        \
        _Pragma("GCC unroll 8") for (int i = 0; i < 8; i++) m[i] = x[i];    \
        for (x += 8; x < end; x += 8) {                                     \
            _Pragma("GCC unroll 8") for (int i = 0; i < 8; i++) m[i] = op(m[i], x[i]); \
        }                                                                   \
        sink = largest_lane(op(op(op(m[0], m[1]), op(m[2], m[3])),          \
                               op(op(m[4], m[5]), op(m[6], m[7]))));        \
    }
