// SLEEF's 1-ULP functions for one instruction set, called directly and not through its dispatcher.
#include "vector.h"

#include <sleef.h>

#if LANES == 16
#define SLEEF(name, accuracy) Sleef_##name##f16_##accuracy##avx512f
#elif LANES == 8
#define SLEEF(name, accuracy) Sleef_##name##f8_##accuracy##avx2
#else
#define SLEEF(name, accuracy) Sleef_##name##f4_##accuracy##advsimd
#endif

#define FUNCTIONS(F) F(exp) F(exp2) F(exp10) F(log) F(log2) F(log10) F(sin) F(cos) F(tanh)
#define DEFINE(name) MAP(map_##name, vector, vector, 1, SLEEF(name, u10)(x[i]))
#define ENTRY(name) {#name, map_##name},

FUNCTIONS(DEFINE)
REDUCE(reduce_fmax, SLEEF(fmax, ))
MAP(map_fmax, vector, vector, 2, SLEEF(fmax, )(x[i], y[i]))

const struct kernel kernels[] = {FUNCTIONS(ENTRY) ENTRY(fmax) KERNEL(reduce_fmax), {0}};

#define QUOTE(x) #x
#define DOTTED(a, b, c) QUOTE(a) "." QUOTE(b) "." QUOTE(c)
const char *version(void) { return DOTTED(SLEEF_VERSION_MAJOR, SLEEF_VERSION_MINOR, SLEEF_VERSION_PATCHLEVEL); }
