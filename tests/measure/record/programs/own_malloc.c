/* A program with an allocator of its own, which ends it if anything but main() calls. */
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "cases.h"

enum {
    CALL_MS = 30
};

static _Alignas(16) char heap[1 << 20];
static size_t used;
static volatile bool expects_call;

SEPARATE void *malloc(size_t size)
{
    if (!expects_call)
        _exit(97);
    expects_call = false;
    burn(CALL_MS);
    used += (size + 15) / 16 * 16;
    return heap + sizeof heap - used;
}

void *calloc(size_t nmemb, size_t size)
{
    return malloc(nmemb * size + 1);
}

void free(void *ptr)
{
    (void)ptr;
}

int main(void)
{
    for (int i = 0; i < WORK_MS / CALL_MS; i++) {
        expects_call = true;
        void *volatile memory = malloc(16);
        free(memory);
    }
    return write(STDOUT_FILENO, "done\n", 5) != 5;
}
