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

#define FUNCTIONS(F) F(exp) F(exp2) F(exp10) F(log) F(log2) F(log10) F(sin) F(cos) F(tanh)
#define DEFINE(name) MAP(map_##name, vector, vector, 1, SLEEF(name, u10)(x[i]))
#define ENTRY(name) {#name, map_##name},

FUNCTIONS(DEFINE)
// These two count their lengths in floats too.
MAP(map_exp64, vector, vector, 1, ON_DOUBLES(exp, x[i]))
MAP(map_log64, vector, vector, 1, ON_DOUBLES(log, x[i]))
REDUCE(reduce_fmax, SLEEF(fmax, ))
MAP(map_fmax, vector, vector, 2, SLEEF(fmax, )(x[i], y[i]))

const struct kernel kernels[] = {FUNCTIONS(ENTRY) ENTRY(exp64) ENTRY(log64) ENTRY(fmax) KERNEL(reduce_fmax), {0}};

#define QUOTE(x) #x
#define DOTTED(a, b, c) QUOTE(a) "." QUOTE(b) "." QUOTE(c)
const char *version(void) { return DOTTED(SLEEF_VERSION_MAJOR, SLEEF_VERSION_MINOR, SLEEF_VERSION_PATCHLEVEL); }
