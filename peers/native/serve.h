// What a native peer gives serve.c, which times its kernels for native.go.
#include <stdint.h>

// An argument is a size, or the offset of a buffer in the arena.
typedef const int64_t *args;

struct kernel {
    const char *name;
    void (*call)(args);
};

#define KERNEL(function) {#function, function}

extern const struct kernel kernels[]; // ends with a null name
const char *version(void);

extern char *arena;
extern volatile float sink; // keeps a result alive

#define BUFFER(type, i) ((type *)(arena + arg[i]))
