// The hardware's limits: loops of one instruction, with no rule for NaN or zeros.
#include <pthread.h>
#include <stdlib.h>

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

// A move reads all of x and writes all of dst, in the order of their addresses, with next to no arithmetic.
struct move {
    char *dst;
    const char *x;
    int64_t written, read, streams, ahead;
};

enum { LINE = 64 };
typedef uint32_t line __attribute__((vector_size(sizeof(vector)), aligned(4)));

// A step takes so many cache lines of each stream.
static inline __attribute__((always_inline)) void move_lines(struct move m, int writes, int reads) {
    int64_t steps = m.read / m.streams / (reads * LINE);
    line seen = {0};
    for (int64_t i = 0; i < steps; i++) {
        for (int64_t step = i; step < m.streams * steps; step += steps) {
            const char *x = m.x + step * reads * LINE;
            char *dst = m.dst + step * writes * LINE;
            for (int j = 0; m.ahead && j < reads; j++) __builtin_prefetch(x + m.ahead + j * LINE, 0, 2);
            for (int j = 0; m.ahead && j < writes; j++) __builtin_prefetch(dst + m.ahead + j * LINE);
            line all = {0};
            for (int j = 0; j < reads * LINE; j += sizeof(line)) all |= *(const line *)(x + j);
            for (int j = 0; j < writes * LINE; j += sizeof(line)) *(line *)(dst + j) = all;
            seen |= all;
        }
    }
    sink = largest_lane((vector)seen);
}

static void *move_any(void *work) {
    struct move m = *(struct move *)work;
    if (m.written == 0) move_lines(m, 0, 4);
    else if (m.written == m.read) move_lines(m, 2, 2);
    else if (m.written == 4 * m.read) move_lines(m, 4, 1);
    else if (m.read == 4 * m.written) move_lines(m, 1, 4);
    else abort();
    return NULL;
}

// Arguments: dst, its bytes, x, its bytes, streams, bytes to prefetch ahead, and 1 or 2 threads.
static void move(args arg) {
    struct move first = {BUFFER(char, 0), BUFFER(char, 2), arg[1] / arg[6], arg[3] / arg[6], arg[4], arg[5]}, second = first;
    second.dst += first.written;
    second.x += first.read;
    if (arg[6] == 1) {
        move_any(&first);
        return;
    }
    pthread_t helper;
    if (pthread_create(&helper, NULL, move_any, &second)) abort();
    move_any(&first);
    pthread_join(helper, NULL);
}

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

// Argument: how many halves to widen. Each then takes part in so many multiply-adds, as in attention with one query.
static inline __attribute__((always_inline)) void widen_fma(args arg, int uses) {
    enum { SUMS = 8 };
    static halves cached[SUMS];
    vector sums[SUMS], weight = (vector){0} + 0.5f;
#pragma GCC unroll 8
    for (int i = 0; i < SUMS; i++) sums[i] = (vector){0} + (float)i;
    for (int64_t left = arg[0] / (SUMS / uses * LANES); left > 0; left--) {
        __asm__("" : "+m"(cached), "+x"(weight)); // or the compiler would widen them only once
#pragma GCC unroll 8
        for (int i = 0; i < SUMS; i++) sums[i] = FMA(WIDEN(cached[i / uses]), weight, sums[i]);
    }
#pragma GCC unroll 8
    for (int i = 0; i < SUMS; i++) weight += sums[i];
    sink = largest_lane(weight);
}

static void widen_fma1(args arg) { widen_fma(arg, 1); }
static void widen_fma4(args arg) { widen_fma(arg, 4); }
static void widen_fma8(args arg) { widen_fma(arg, 8); }

const struct kernel kernels[] = {
    KERNEL(reduce_max), KERNEL(max),   KERNEL(narrow), KERNEL(narrow_in_register),
    KERNEL(widen),      KERNEL(read1), KERNEL(read4),  KERNEL(peak_fma),
    KERNEL(max_doubles), KERNEL(move), KERNEL(widen_fma1), KERNEL(widen_fma4),
    KERNEL(widen_fma8), {0},
};

const char *version(void) { return "by cc " __VERSION__; }
