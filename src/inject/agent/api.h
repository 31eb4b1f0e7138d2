/* What the agent offers to modules, and to libraries linked into a program: a way to send typed
 * records to the recorder, where a source (measure/record/source.h) receives them. This header
 * stands alone and needs no library. No function here changes errno. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

enum {
    PW_AGENT_API_VERSION = 1
};

/* A record's type is its family plus a number below 0x100 that the source chooses. */
enum {
    PW_FAMILY_ANNOTATIONS = 0x100,
    PW_FAMILY_TASKS = 0x200,
    PW_FAMILY_CUDA = 0x400,
    PW_FAMILY_HEAP = 0x600,
    PW_FAMILY_MPI = 0x900,
    PW_FAMILY_WAITS = 0xa00,
};

/* The largest payload that reserve() is sure to take when the ring is empty. */
enum {
    PW_AGENT_MOST_RESERVED_BYTES = 256 * 1024
};

/* An address of code as stacks hold it: the identity of its module, and an offset. */
typedef struct pw_agent_location {
    uint64_t owner;
    uint64_t offset;
} pw_agent_location;

/* Functions are only ever added at the end; `size` tells which are there. Any thread may call
 * them, whoever started it, and they go on working in a forked child, as a new process. */
typedef struct pw_agent_api {
    uint32_t version;
    uint32_t size;
    uint32_t ticks_are_cycles;

    /* Space for a payload on the calling thread's ring, aligned to 8 bytes. While the ring is full
     * it waits for the recorder. Where that cannot help, it counts a drop and returns NULL. After
     * success, and only then, call commit() before any other function here. Records are carried
     * while sampling is paused, too. */
    void *(*reserve)(uint16_t type, uint32_t size);
    void (*commit)(void);

    /* Copies a payload of any size, waiting while the ring is full and the recorder is reading.
     * For rare records that must arrive, such as names, and for threads of a module's own. */
    bool (*send)(uint16_t type, const void *payload, size_t size);

    /* An id for the caller's stack, Python frames included, without its `skip` innermost frames;
     * 0 on failure. Equal stacks have equal ids in all threads and processes, and any thread may
     * put the id in a record. Not for signal handlers. */
    uint64_t (*capture_stack)(unsigned skip);

    /* Stop and restart the sampling of this whole process. They do not nest. */
    void (*pause)(void);
    void (*resume)(void);

    /* False while paused, and outside the window that --delay and --duration set. */
    bool (*is_recording)(void);

    /* Has the recorder show the user a warning, once however many processes send it. */
    void (*warn)(const char *message);

    /* Stops sampling the calling thread, which works for the profiler and not for the program. */
    void (*ignore_thread)(void);

    /* Has `hook` called when the process leaves by _exit(), or is ended by SIGHUP, SIGINT or
     * SIGTERM, which run no atexit() handlers. That may be in a signal handler. There is room for
     * one hook. */
    void (*on_immediate_exit)(void (*hook)(void));

    /* capture_stack(0) for a caller that may come in the middle of anything, as malloc() does. It
     * checks each pointer of a language runtime's before following it. */
    uint64_t (*capture_stack_warily)(void);

    /* Leaves the frames of the library that holds `code` out of all stacks. It has room for one. */
    void (*hide_frames_of)(const void *code);

    /* Reads a clock. In a sandbox, which may forbid that, it gives the coarse monotonic one. */
    uint64_t (*clock_ns)(clockid_t clock);

    /* Zeroed pages that the program's mlockall() leaves alone, or NULL. See hold_memory(). */
    void *(*map_memory)(size_t size);
    /* The same, once for each thread; a later thread gets them as they were left. For one module.
     */
    void *(*thread_memory)(size_t size);

    /* Zeros for code that is in no module. */
    pw_agent_location (*locate)(const void *code);

    /* A module's own system calls go between these. The first fails, and needs no end, in a sandbox
     * and in the child of a vfork() or of a raw clone(). */
    bool (*begin_system_calls)(void);
    void (*end_system_calls)(void);

    /* reserve() that gives NULL at once if the ring is full, and counts no drop. */
    void *(*try_reserve)(uint16_t type, uint32_t size);

    /* Sets a record that the recorder gets only when the recording or this thread has ended, even
     * by SIGKILL. It replaces the one before. The thread must have written a record. */
    void (*set_last_record)(uint16_t type, const void *payload, uint32_t size);

    /* Call map_memory() and thread_memory(), and use what they gave, only between these. The first
     * fails, and needs no release, once that was taken back to make room for an mlockall(). */
    bool (*hold_memory)(void);
    void (*release_memory)(void);
    /* Zeroed pages that are never taken back, so ask for few. NULL in a sandbox. */
    void *(*map_lasting_memory)(size_t size);

    /* In place of commit(): gives the payload a size up to the reserved one, and keeps it as a
     * draft. The recorder gets that with the thread's next record, or when it gets the last one. */
    void (*save_draft)(const void *owner, void *payload, uint32_t size);
    /* Acts as a reserve() of the owner's draft, unless another record has been written since. */
    bool (*resume_draft)(const void *owner);
} pw_agent_api;

/* The table, or NULL if this process is not being recorded. Call it once and keep the result. */
static inline const pw_agent_api *pw_agent_find(void)
{
    const pw_agent_api *(*get)(uint32_t) = NULL;
    *(void **)&get = dlsym(RTLD_DEFAULT, "pw_agent_get");
    if (get == NULL) {
        dlerror(); /* the program must not find an error that is not its own */
        return NULL;
    }
    return get(PW_AGENT_API_VERSION);
}

/* The cheapest time stamp there is; pw_recording_ticks_to_ns() gives it a meaning. */
static inline uint64_t pw_agent_ticks(const pw_agent_api *api)
{
#if defined(__x86_64__)
    if (api->ticks_are_cycles)
        return __builtin_ia32_rdtsc();
#endif
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * UINT64_C(1000000000) + (uint64_t)now.tv_nsec;
}
