// OpenBLAS. numpy's build comes with no header, and has other names and 64-bit sizes.
#include "serve.h"

#include <math.h>
#include <stdio.h>

#ifdef NUMPY_BUILD
typedef int64_t size;
#define BLAS(name) scipy_##name##64_
#else
typedef int size;
#define BLAS(name) name
#endif

enum { ROW_MAJOR = 101, AS_IS = 111, TRANSPOSED = 112 };

float BLAS(cblas_sdot)(size, const float *, size, const float *, size);
void BLAS(cblas_sgemv)(int, int, size, size, float, const float *, size, const float *, size, float, float *, size);
void BLAS(cblas_sgemm)(int, int, int, size, size, size, float, const float *, size, const float *, size, float, float *, size);
void BLAS(cblas_dgemm)(int, int, int, size, size, size, double, const double *, size, const double *, size, double, double *, size);
void BLAS(openblas_set_num_threads)(int);
char *BLAS(openblas_get_config)(void);
char *BLAS(openblas_get_corename)(void);

#define FLOATS(i) BUFFER(float, i)

static void use_threads(int threads) {
    static int current;
    if (threads != current) BLAS(openblas_set_num_threads)(current = threads);
}

static float sdot(args arg, int i, int j) { return BLAS(cblas_sdot)(arg[2], FLOATS(i), 1, FLOATS(j), 1); }

// Arguments: x, y, n.
static void dot(args arg) {
    use_threads(1);
    sink = sdot(arg, 0, 1);
}

static void cosine(args arg) {
    use_threads(1);
    sink = sdot(arg, 0, 1) / sqrtf(sdot(arg, 0, 0) * sdot(arg, 1, 1));
}

// Arguments: dst, m, x, rows, columns.
static void gemv(args arg) {
    use_threads(1);
    BLAS(cblas_sgemv)(ROW_MAJOR, AS_IS, arg[3], arg[4], 1, FLOATS(1), arg[4], FLOATS(2), 1, 0, FLOATS(0), 1);
}

// Arguments: dst, a, b, m, n, k, threads.
static void multiply(args arg, int b_layout) {
    size m = arg[3], n = arg[4], k = arg[5];
    use_threads(arg[6]);
    BLAS(cblas_sgemm)(ROW_MAJOR, AS_IS, b_layout, m, n, k, 1, FLOATS(1), k, FLOATS(2), b_layout == AS_IS ? n : k, 0, FLOATS(0), n);
}

static void gemm(args arg) { multiply(arg, AS_IS); }
static void gemm_transposed(args arg) { multiply(arg, TRANSPOSED); }

// Arguments: dst, a, b, n, and whether a and b are transposed.
static void dgemm(args arg) {
    size n = arg[3];
    use_threads(1);
    BLAS(cblas_dgemm)(ROW_MAJOR, AS_IS + arg[4], AS_IS + arg[5], n, n, n, 1, BUFFER(double, 1), n, BUFFER(double, 2), n, 0, BUFFER(double, 0), n);
}

const struct kernel kernels[] = {
    KERNEL(dot), KERNEL(cosine), KERNEL(gemv), KERNEL(gemm), KERNEL(gemm_transposed), KERNEL(dgemm), {0},
};

const char *version(void) {
    static char text[96];
    char number[32] = "";
    sscanf(BLAS(openblas_get_config)(), "OpenBLAS %31s", number);
    snprintf(text, sizeof text, "%s (%s kernels)", number, BLAS(openblas_get_corename)());
    return text;
}
