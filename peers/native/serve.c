// Answers "KERNEL CALLS ARG..." with the nanoseconds that the calls took, and "version".
#include "serve.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

enum { ARENA_FD = 3, MAX_ARGS = 8 };

char *arena;
volatile float sink;

static int64_t now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * INT64_C(1000000000) + t.tv_nsec;
}

static void answer(const char *line) {
    char name[32] = "";
    int64_t calls = 0, arg[MAX_ARGS] = {0};
    int used = 0;
    sscanf(line, "%31s %" SCNd64 "%n", name, &calls, &used);
    for (int i = 0; i < MAX_ARGS; i++) {
        line += used;
        if (sscanf(line, "%" SCNd64 "%n", &arg[i], &used) != 1) break;
    }
    if (strcmp(name, "version") == 0) {
        printf("ok %s\n", version());
        return;
    }
    const struct kernel *k = kernels;
    while (k->name && strcmp(k->name, name) != 0) k++;
    if (!k->name) {
        printf("error no kernel %s\n", name);
        return;
    }
    k->call(arg);
    int64_t start = now();
    while (calls-- > 0) k->call(arg);
    printf("ok %" PRId64 "\n", now() - start);
}

int main(void) {
    struct stat file;
    if (fstat(ARENA_FD, &file) != 0 ||
        (arena = mmap(0, file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, ARENA_FD, 0)) == MAP_FAILED) {
        perror("mapping the arena");
        return 1;
    }
    for (char line[256]; fgets(line, sizeof line, stdin); fflush(stdout)) answer(line);
    return 0;
}
