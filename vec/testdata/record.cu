// Records what an NVIDIA GPU returns for the warp shuffles, for every half2 and
// bfloat162 operation, and for the conversions between bfloat16 and integers.
//
//   nvcc -O2 -std=c++17 -arch=sm_90 --extended-lambda record.cu -o record
//   ./record shuffles > shuffles.txt
//   ./record pairs > pairs.txt
//
// A line of pairs.txt is a digest, as in internal/h100, of 2^18 results.
// recording_test.go makes the same operands.
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <string>
#include <vector>

using u64 = unsigned long long;
#define DEV __device__ inline

// run launches a kernel whose last parameter is its zeroed output.
template <class Out, class Kernel, class... Args> Out run(Kernel kernel, int blocks, int threads, Args... args) {
  Out out, *onDevice;
  cudaMalloc(&onDevice, sizeof out), cudaMemset(onDevice, 0, sizeof out);
  kernel<<<blocks, threads>>>(args..., onDevice);
  cudaMemcpy(&out, onDevice, sizeof out, cudaMemcpyDeviceToHost), cudaFree(onDevice);
  if (cudaError_t err = cudaGetLastError()) fprintf(stderr, "%s\n", cudaGetErrorString(err)), exit(1);
  return out;
}

// ---- Shuffles ----

struct Sources { char lane[33]; };

template <class T> DEV T shuffle(int kind, T x, int argument, int width) {
  switch (kind) {
    case 0: return __shfl_sync(~0u, x, argument, width);
    case 1: return __shfl_up_sync(~0u, x, argument, width);
    case 2: return __shfl_down_sync(~0u, x, argument, width);
  }
  return __shfl_xor_sync(~0u, x, argument, width);
}

// With perLane, lane i passes argument + 7*i. A '?' would mean that the types disagree.
__global__ void findSources(int kind, int argument, int width, bool perLane, Sources *out) {
  int lane = threadIdx.x;
  if (perLane) argument = (unsigned)argument + 7 * lane;
  int source = shuffle(kind, lane, argument, width);
  double wide = shuffle(kind, (double)lane, argument, width);
  float f16 = __high2float(shuffle(kind, __float2half2_rn(lane), argument, width));
  float bf16 = __high2float(shuffle(kind, __float2bfloat162_rn(lane), argument, width));
  bool agree = wide == source && f16 == source && bf16 == source;
  out->lane[lane] = agree ? "0123456789abcdefghijklmnopqrstuv"[source] : '?';
}

void shuffles() {
  puts("# shuffle, width, argument, and the lane that each lane reads, in base 32");
  std::vector<int> arguments = {INT_MIN, -33, -32, -5, 47, 64, 100, INT_MAX};
  for (int a = -1; a <= 33; a++) arguments.push_back(a);
  const char *names[] = {"index", "up", "down", "xor"};
  for (int width = 1; width <= 32; width *= 2) {
    for (int kind = 0; kind < 4; kind++)
      for (int a : arguments)
        printf("%s %d %d %s\n", names[kind], width, a, run<Sources>(findSources, 1, 32, kind, a, width, false).lane);
    for (int a : {-100, 0, 3}) printf("each %d %d %s\n", width, a, run<Sources>(findSources, 1, 32, 0, a, width, true).lane);
  }
}

// ---- Pairs ----

constexpr u64 kGolden = 0x9E3779B97F4A7C15ULL;

DEV u64 mix(u64 z) {
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
  return z ^ (z >> 31);
}
DEV u64 draw(u64 i) { return mix((i + 1) * kGolden); }

// partner is a lane to go with the lane a: equal, opposite, close, special or random.
DEV unsigned partner(unsigned a, u64 h) {
  const unsigned special[] = {0, 1, 0x3C00, 0x3F80, 0x7C00, 0x7C01, 0x7F80, 0x7FC0};
  unsigned random = h >> 16 & 0xFFFF;
  switch (h & 7) {
    case 0: return a;
    case 1: return a ^ 0x8000;
    case 2: return a ^ (random & 0x83FF);
    case 3: return special[random & 7] | (random & 0x8000);
  }
  return random;
}

template <class P> DEV P pairOf(unsigned x, unsigned y) {
  unsigned bits = x | y << 16;
  P p;
  memcpy((void *)&p, &bits, 4);
  return p;
}

// A result is its bits, the second lane's above the first's, with all ones for a NaN lane.
DEV u64 bits(__half x) { return __hisnan(x) ? 0xFFFF : __half_as_ushort(x); }
DEV u64 bits(__nv_bfloat16 x) { return __hisnan(x) ? 0xFFFF : __bfloat16_as_ushort(x); }
DEV u64 bits(float x) { return isnan(x) ? 0xFFFFFFFF : __float_as_uint(x); }
DEV u64 bits(__half2 p) { return bits(p.x) | bits(p.y) << 16; }
DEV u64 bits(__nv_bfloat162 p) { return bits(p.x) | bits(p.y) << 16; }
DEV u64 bits(float2 p) { return bits(p.x) | bits(p.y) << 32; }
DEV u64 bits(u64 x) { return x; }

// Each lane of a takes every value four times.
template <class P, class Op> __global__ void sweep(Op op, P *scratch, u64 *digest) {
  u64 i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned x = i & 0xFFFF, y = (i * 40503 + (i >> 16) * 12345) & 0xFFFF;
  P a = pairOf<P>(x, y), b = pairOf<P>(partner(x, draw(4 * i)), partner(y, draw(4 * i + 1))),
    c = pairOf<P>(partner(x, draw(4 * i + 2)), partner(y, draw(4 * i + 3)));
  atomicAdd(digest, mix(i * kGolden + op(i, a, b, c, scratch + i)));
}

template <class P, class Op> void record(std::string name, Op op) {
  P *scratch;
  cudaMalloc(&scratch, sizeof(P) << 18);
  printf("%-28s %016llx\n", name.c_str(), run<u64>(sweep<P, Op>, 1024, 256, op, scratch));
  cudaFree(scratch);
}

#define RECORD(name, ...) record<P>(prefix + name, [] __device__(u64 i, P a, P b, P c, P *p) -> u64 { return bits((__VA_ARGS__)); })
#define UNARY(fn) RECORD(#fn, fn(a))
#define BINARY(fn) RECORD(#fn, fn(a, b))
#define TERNARY(fn) RECORD(#fn, fn(a, b, c))
#define COMPARE(op)                                        \
  BINARY(__h##op##2);                                      \
  RECORD("__h" #op "2_mask", (u64)__h##op##2_mask(a, b));  \
  RECORD("__hb" #op "2", (u64)__hb##op##2(a, b))

// Float32 operands: a tie of either type, or next to one, at times.
DEV float2 floats(u64 i) {
  u64 h = draw(i) & (i & 1 ? ~0ULL : 0xFFFFF001FFFF8001ULL);
  return make_float2(__uint_as_float(h), __uint_as_float(h >> 32));
}
template <class P> DEV P stored(P *p) { return pairOf<P>(*(volatile unsigned *)p, 0); }

template <class P> void common(std::string prefix) {
  UNARY(__hneg2); UNARY(__habs2); UNARY(h2ceil); UNARY(h2floor); UNARY(h2trunc); UNARY(h2rint);
  UNARY(h2sqrt); UNARY(h2rsqrt); UNARY(h2rcp); UNARY(h2sin); UNARY(h2cos); UNARY(h2tanh);
  UNARY(h2exp); UNARY(h2exp2); UNARY(h2exp10); UNARY(h2log); UNARY(h2log2); UNARY(h2log10);
  UNARY(__hisnan2); UNARY(__lowhigh2highlow);
  BINARY(__hadd2); BINARY(__hsub2); BINARY(__hmul2); BINARY(__h2div);
  BINARY(__hadd2_rn); BINARY(__hsub2_rn); BINARY(__hmul2_rn);
  BINARY(__hadd2_sat); BINARY(__hsub2_sat); BINARY(__hmul2_sat);
  BINARY(__hmax2); BINARY(__hmin2); BINARY(__hmax2_nan); BINARY(__hmin2_nan);
  TERNARY(__hfma2); TERNARY(__hfma2_sat); TERNARY(__hfma2_relu); TERNARY(__hcmadd);
  COMPARE(eq); COMPARE(ne); COMPARE(lt); COMPARE(le); COMPARE(gt); COMPARE(ge);
  COMPARE(equ); COMPARE(neu); COMPARE(ltu); COMPARE(leu); COMPARE(gtu); COMPARE(geu);
  RECORD("atomicAdd.old", *p = a, atomicAdd(p, b));
  RECORD("atomicAdd.new", *p = a, atomicAdd(p, b), stored(p));
  RECORD("atomicAdd.high", *p = a, atomicAdd(&p->y, b.y), stored(p));
}

void float16(std::string prefix) {
  using P = __half2;
  common<P>(prefix);
  RECORD("low", __low2half(a)); RECORD("high", __high2half(a));
  RECORD("low2", __low2half2(a)); RECORD("high2", __high2half2(a));
  RECORD("lows", __lows2half2(a, b)); RECORD("highs", __highs2half2(a, b));
  RECORD("broadcast", __half2half2(b.x));
  RECORD("to_float2", __half22float2(a)); RECORD("from_float2", __float22half2_rn(floats(i)));
}

#define INTEGER(m, name, I)                                             \
  RECORD("to_" #name "_" #m, (u64)__bfloat162##name##_##m(a.x));        \
  RECORD("from_" #name "_" #m, __##name##2bfloat16_##m((I)draw(i) >> i % (8 * sizeof(I))))
#define INTEGERS(name, I) INTEGER(rn, name, I); INTEGER(rz, name, I); INTEGER(rd, name, I); INTEGER(ru, name, I)

void bfloat16(std::string prefix) {
  using P = __nv_bfloat162;
  common<P>(prefix);
  RECORD("low", __low2bfloat16(a)); RECORD("high", __high2bfloat16(a));
  RECORD("low2", __low2bfloat162(a)); RECORD("high2", __high2bfloat162(a));
  RECORD("lows", __lows2bfloat162(a, b)); RECORD("highs", __highs2bfloat162(a, b));
  RECORD("broadcast", __bfloat162bfloat162(b.x));
  RECORD("to_float2", __bfloat1622float2(a)); RECORD("from_float2", __float22bfloat162_rn(floats(i)));
  RECORD("to_char_rz", (u64)__bfloat162char_rz(a.x)); RECORD("to_uchar_rz", (u64)__bfloat162uchar_rz(a.x));
  INTEGERS(short, short); INTEGERS(ushort, unsigned short); INTEGERS(int, int); INTEGERS(uint, unsigned);
  INTEGERS(ll, long long); INTEGERS(ull, u64);
}

int main(int argc, char **argv) {
  std::string what = argc == 2 ? argv[1] : "";
  if (what != "shuffles" && what != "pairs") return fputs("usage: record shuffles|pairs\n", stderr), 2;
  cudaDeviceProp gpu;
  cudaGetDeviceProperties(&gpu, 0);
  printf("# %s, CUDA %d.%d\n", gpu.name, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
  if (what == "shuffles") shuffles();
  else float16("f16."), bfloat16("bf16.");
}
