/* The line table of a GPU binary (a cubin), with the inlined calls that `nvcc -lineinfo` notes. */
#pragma once

#include <stdint.h>

#include "base/array.h"

typedef struct pw_gpu_binary pw_gpu_binary;

/* The strings last as long as the binary. */
typedef struct pw_gpu_line {
    const char *symbol;
    const char *file;
    uint32_t line;
} pw_gpu_line;

typedef PW_ARRAY(pw_gpu_line) pw_gpu_lines;

/* Copies the bytes. What is no binary, or has no line table, knows no instruction. */
pw_gpu_binary *pw_gpu_binary_open(const void *bytes, size_t size);
void pw_gpu_binary_close(pw_gpu_binary *binary);

/* Where the instruction at `offset` in the function `symbol` comes from: the innermost inlined
 * function first, and `symbol` last. Empty if unknown. The caller frees the array. */
pw_gpu_lines pw_gpu_binary_lines(const pw_gpu_binary *binary, const char *symbol, uint64_t offset);
