// The limit of quantized products on x86 without VNNI: a block's arithmetic alone, all in registers.
#include "vector.h"

// The instructions are spelt out, or the compiler would take what is constant out of the loop.
#define OP(name, result, a, b) __asm__ volatile(name " %2, %1, %0" : "=x"(result) : "x"(a), "x"(b))
#define EACH(i, n) _Pragma("GCC unroll 8") for (int i = 0; i < (n); i++)

enum { BLOCK = 32, GROUPS = BLOCK / 4, ROWS = 4 };

// Argument: how many products of a weight and an input to take. Weights of 8 bits go by Winograd's inner product.
static inline __attribute__((always_inline)) void blocks(args arg, int bits) {
    vector zero = {0}, sums[ROWS] = {0}, dots[ROWS] = {0}, a, b;
    for (int64_t left = arg[0] / (ROWS * BLOCK * LANES); left > 0; left--) {
        EACH(g, GROUPS) EACH(i, ROWS) {
            if (bits == 8) {
                OP("vpaddw", a, zero, zero);
                OP("vpaddw", b, zero, zero);
                OP("vpmaddwd", a, a, b);
            } else {
                OP("vpmaddubsw", a, zero, zero);
            }
            OP("vpaddw", dots[i], g ? dots[i] : zero, a);
        }
        EACH(i, ROWS) {
            if (bits != 8) OP("vpmaddwd", dots[i], dots[i], zero);
            __asm__ volatile("vcvtdq2ps %0, %0" : "+x"(dots[i]));
            OP("vmulps", dots[i], dots[i], zero);
            sums[i] = FMA(dots[i], dots[i], sums[i]);
        }
    }
    sink = largest_lane(sums[0] + sums[1] + sums[2] + sums[3]);
}

static void blocks4(args arg) { blocks(arg, 4); }
static void blocks8(args arg) { blocks(arg, 8); }

const struct kernel kernels[] = {KERNEL(blocks4), KERNEL(blocks8), {0}};

const char *version(void) { return "by cc " __VERSION__; }
