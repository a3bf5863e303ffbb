// SLEEF's 1-ULP functions for one instruction set, called directly and not through its dispatcher.
#include "vector.h"

#include <sleef.h>

#if LANES == 16
#define SLEEF(name, accuracy) Sleef_##name##f16_##accuracy##avx512f
#define ON_DOUBLES(name, v) (vector) Sleef_##name##d8_u10avx512f((__m512d)(v))
#elif LANES == 8
#define SLEEF(name, accuracy) Sleef_##name##f8_##accuracy##avx2
#define ON_DOUBLES(name, v) (vector) Sleef_##name##d4_u10avx2((__m256d)(v))
#else
#define SLEEF(name, accuracy) Sleef_##name##f4_##accuracy##advsimd
#define ON_DOUBLES(name, v) (vector) Sleef_##name##d2_u10advsimd((float64x2_t)(v))
#endif

#define FUNCTIONS(F) F(exp) F(exp2) F(exp10) F(log) F(log2) F(log10) F(sin) F(cos) F(tanh) F(expm1) F(log1p) F(erf) F(atan)
#define DEFINE(name) MAP(map_##name, vector, vector, 1, SLEEF(name, u10)(x[i]))
#define ENTRY(name) {#name, map_##name},

FUNCTIONS(DEFINE)
// These count their lengths in floats too.
MAP(map_expm164, vector, vector, 1, ON_DOUBLES(expm1, x[i]))
MAP(map_log1p64, vector, vector, 1, ON_DOUBLES(log1p, x[i]))
MAP(map_exp64, vector, vector, 1, ON_DOUBLES(exp, x[i]))
MAP(map_log64, vector, vector, 1, ON_DOUBLES(log, x[i]))
REDUCE(reduce_fmax, SLEEF(fmax, ))
MAP(map_fmax, vector, vector, 2, SLEEF(fmax, )(x[i], y[i]))
MAP(map_pow, vector, vector, 2, SLEEF(pow, u10)(x[i], y[i]))
MAP(map_atan2, vector, vector, 2, SLEEF(atan2, u10)(x[i], y[i]))
MAP(map_rint, vector, vector, 1, SLEEF(rint, )(x[i]))
// As torch composes it, less the test that keeps exp from overflowing.
MAP(map_softplus, vector, vector, 1, SLEEF(log1p, u10)(SLEEF(exp, u10)(x[i])))

// Arguments: sin, cos, x, n.
static void map_sincos(args arg) {
    vector *sines = BUFFER(vector, 0), *cosines = BUFFER(vector, 1);
    const vector *x = BUFFER(vector, 2);
    _Pragma("GCC unroll 8") for (int64_t i = 0, n = arg[3] / LANES; i < n; i++) {
        __auto_type both = SLEEF(sincos, u10)(x[i]);
        sines[i] = both.x;
        cosines[i] = both.y;
    }
}

const struct kernel kernels[] = {
    FUNCTIONS(ENTRY) ENTRY(exp64) ENTRY(log64) ENTRY(expm164) ENTRY(log1p64) ENTRY(fmax) KERNEL(reduce_fmax),
    ENTRY(pow) ENTRY(atan2) ENTRY(rint) ENTRY(softplus) ENTRY(sincos) {0}};

#define QUOTE(x) #x
#define DOTTED(a, b, c) QUOTE(a) "." QUOTE(b) "." QUOTE(c)
const char *version(void) { return DOTTED(SLEEF_VERSION_MAJOR, SLEEF_VERSION_MINOR, SLEEF_VERSION_PATCHLEVEL); }
