/* A STAND-IN for NVIDIA's driver and CUPTI. It gives the real module made-up events in CUPTI's own
 * structs, so it shows what becomes of them, but not that a GPU sends them so.
 * It is as strict as the specification: a call that a real one might not survive aborts.
 *
 * STAND_IN_FAULT may be "subscribed", "refused", "overflow", "lossy", "drops", "fatal", "flush",
 * "blackwell" or "hot". STAND_IN_VERSION is CUPTI's version and STAND_IN_DRIVER the driver's.
 * STAND_IN_BINARY may name a cubin to load. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct stand_in_kernel {
    const char *symbol;
    uint32_t duration_ns;
    uint32_t blocks;
    uint32_t device;
    uint32_t stream;
    /* If not 0, each instruction in that many bytes gets one sample. */
    uint32_t sampled_bytes;
    const char *sampled_symbol; /* if it is not the kernel's */
} stand_in_kernel;

/* Loads the injected module, and makes a context and a module, as the first CUDA call does. */
void stand_in_start(void);
/* One call runs the kernel `count` times. More than once makes it a graph. */
void stand_in_launch(const stand_in_kernel *kernel, int count);
/* While this holds, only a forced flush gives records, so the launches meanwhile stay together. */
void stand_in_hold_records(bool holds);
void stand_in_copy(uint64_t bytes, uint32_t duration_ns, bool is_pageable);
void stand_in_set(uint64_t bytes, uint32_t duration_ns);
void stand_in_synchronize(void);

/* Each device has a context, which is made when it is first used. */
void stand_in_destroy_context(uint32_t device);
/* Loads one more module on device 0. */
void stand_in_load_module(void);
/* Unloads device 0's module, and loads another at the same address. */
void stand_in_reload_module(void);
void stand_in_allocate(uint64_t address, uint64_t bytes);
void stand_in_release(uint64_t address);

/* Between its own files. */
enum {
    STAND_IN_DEVICES = 2
};

struct CUctx_st {
    uint32_t device;
    bool exists;
};

extern _Thread_local struct CUctx_st *stand_in_current_context;
bool stand_in_has_fault(const char *name);
void stand_in_require(bool is_kept, const char *rule);
/* Aborts if CUPTI has shut itself down. */
void stand_in_require_cupti(void);
void stand_in_sample(const stand_in_kernel *kernel, uint32_t correlation);
/* Around the callbacks of a module that comes or goes. */
void stand_in_ripen_samples(void);
void stand_in_require_no_samples(void);
/* Aborts if the context is still being sampled. */
void stand_in_require_disabled(uint32_t device);
