// Prints the bytes a second at which THREADS threads read a buffer of SIZE bytes.
// It is the best of several passes, with one to eight streams for each thread.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

typedef struct {
  uint64_t words[8];
} line;

struct share {
  pthread_t thread;
  const line *data;
  size_t lines, streams;
  volatile uint64_t sink;
};

static void *read_share(void *argument) {
  struct share *s = argument;
  size_t length = s->lines / s->streams;
  uint64_t sum = 0;
  // One word brings in its whole cache line.
  for (size_t i = 0; i < length; i++)
    for (size_t j = 0; j < s->streams; j++) sum += s->data[j * length + i].words[0];
  s->sink = sum;
  return NULL;
}

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + 1e-9 * t.tv_nsec;
}

int main(int argc, char **argv) {
  size_t threads = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
  size_t lines = threads ? strtoull(argv[2], NULL, 10) / sizeof(line) / threads : 0;
  size_t size = threads * lines * sizeof(line);
  size_t huge_page = 2 << 20, rounded = (size + huge_page - 1) / huge_page * huge_page;
  line *data = size ? aligned_alloc(huge_page, rounded) : NULL;
  if (!data) {
    fputs("usage: bandwidth THREADS SIZE\n", stderr);
    return 2;
  }
#ifdef MADV_HUGEPAGE
  madvise(data, rounded, MADV_HUGEPAGE);  // as hilo does for its weights
#endif
  memset(data, 1, size);
  struct share shares[threads];
  double best = 0;
  for (int pass = 0; pass < 20; pass++) {
    double start = now();
    for (size_t t = 0; t < threads; t++) {
      shares[t] = (struct share){.data = data + t * lines, .lines = lines, .streams = 1 << pass % 4};
      if (pthread_create(&shares[t].thread, NULL, read_share, &shares[t])) return 1;
    }
    for (size_t t = 0; t < threads; t++) pthread_join(shares[t].thread, NULL);
    double rate = size / (now() - start);
    if (rate > best) best = rate;
  }
  printf("%.0f\n", best);
}
