// The hardware's limits: loops of one instruction, with no rule for NaN or zeros.
#include "vector.h"

// Keeps a conversion apart from its store, which some CPUs do faster than the one instruction.
static inline halves in_register(halves h) {
    __asm__("" : "+x"(h));
    return h;
}

REDUCE(reduce_max, MAX)
MAP(max, vector, vector, 2, MAX(x[i], y[i]))
MAP(max_doubles, vector, vector, 2, MAX_DOUBLES(x[i], y[i]))
MAP(narrow, halves, vector, 1, NARROW(x[i]))
MAP(narrow_in_register, halves, vector, 1, in_register(NARROW(x[i])))
MAP(widen, vector, halves, 1, WIDEN(x[i]))

// Arguments: x, bytes. Some CPUs prefetch better from several places at once.
static inline void read_streams(args arg, int streams) {
    typedef uint32_t bits __attribute__((vector_size(sizeof(vector))));
    const bits *x = BUFFER(bits, 0);
    int64_t length = arg[1] / sizeof(bits) / streams;
    bits even = {0}, odd = {0};
    for (int64_t i = 0; i < length; i += 2) {
        for (int s = 0; s < streams; s++) {
            even |= x[s * length + i];
            odd |= x[s * length + i + 1];
        }
    }
    sink = largest_lane((vector)(even | odd));
}

static void read1(args arg) { read_streams(arg, 1); }
static void read4(args arg) { read_streams(arg, 4); }

// Argument: how many multiply-adds of one float to do, all in registers.
static void peak_fma(args arg) {
    vector sums[CHAINS], step = (vector){0} + 0.5f;
    for (int i = 0; i < CHAINS; i++) sums[i] = (vector){0} + (float)i;
    __asm__("" : "+x"(step)); // or the compiler could work the sums out
    for (int64_t left = arg[0] / (CHAINS * LANES); left > 0; left--) {
#pragma GCC unroll 24
        for (int i = 0; i < CHAINS; i++) sums[i] = FMA(step, step, sums[i]);
    }
#pragma GCC unroll 24
    for (int i = 0; i < CHAINS; i++) step += sums[i];
    sink = largest_lane(step);
}

const struct kernel kernels[] = {
    KERNEL(reduce_max), KERNEL(max),   KERNEL(narrow), KERNEL(narrow_in_register),
    KERNEL(widen),      KERNEL(read1), KERNEL(read4),  KERNEL(peak_fma),
    KERNEL(max_doubles), {0},
};

const char *version(void) { return "by cc " __VERSION__; }
