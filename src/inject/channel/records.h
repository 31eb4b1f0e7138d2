/* The records that samplers send to the recorder. Times are on the monotonic clock. Types from
 * 0x100 up belong to event sources (inject/agent/api.h). */
#pragma once

#include "inject/channel/jit_records.h"
#include "inject/unwind/walk.h"

typedef enum pw_record_type {
    PW_RECORD_PROCESS = 1,
    PW_RECORD_THREAD,
    PW_RECORD_MODULE,
    PW_RECORD_CODE,
    PW_RECORD_JIT_RUNTIME,
    PW_RECORD_JIT_CODE,
    PW_RECORD_SAMPLE,
    PW_RECORD_CAPTURE,
    PW_RECORD_CPU_TIME,
    PW_RECORD_LAUNCH,
    PW_RECORD_PAUSE,
    PW_RECORD_KERNEL_STACK, /* the kernel's addresses, innermost first, for the next sample */
    PW_RECORD_RESIDENT,
    PW_RECORD_OWN_THREAD_NAME, /* what its language calls the thread, with no terminator */
    PW_RECORD_NOTICE,          /* a sentence for the user, with no terminator */
    PW_RECORD_FIRST_OF_SOURCES = 0x100,
} pw_record_type;

enum {
    PW_BUILD_ID_BYTES = 40,
    PW_THREAD_NAME_BYTES = 16,
    PW_SAMPLED_REGISTERS = 16,
};

/* A process has begun a program, by exec or by fork. */
typedef struct pw_process_record {
    uint64_t time_ns;
    uint64_t cpu_ns; /* that its thread had used by then */
    int32_t parent_pid;
    uint32_t outside_image; /* the outside sampler's number for it, if that saw it begin */
    uint8_t forked;
    uint8_t paused;
    uint8_t declined; /* the agent leaves this program to be sampled from outside */
} pw_process_record;

/* A thread has started, or has a new name. */
typedef struct pw_thread_record {
    char name[PW_THREAD_NAME_BYTES];
    uint32_t sampler;
    uint32_t chose_timer; /* for its low cost, and not for want of a perf event */
    uint64_t routine;     /* the address of the function that it was created to run, or 0 */
} pw_thread_record;

typedef struct pw_module_record {
    uint64_t identity;
    uint32_t build_id_size;
    uint32_t is_program;
    uint8_t build_id[PW_BUILD_ID_BYTES];
    char path[]; /* to the end of the record */
} pw_module_record;

typedef enum pw_language_id {
    PW_LANGUAGE_PYTHON,
    PW_LANGUAGE_PYTHON_3_10, /* its tables of lines have another form */
    PW_LANGUAGES
} pw_language_id;

/* A function of a language runtime. It owns frames, whose offsets are positions in its code. */
typedef struct pw_code_record {
    uint64_t identity;
    uint32_t language;
    int32_t first_line;
    uint32_t name_size;
    uint32_t file_size;
    uint32_t line_table_size;
    uint8_t bytes[]; /* the name, the file, and the lines in the form that the language has */
} pw_code_record;

typedef enum pw_stack_flag {
    PW_STACK_COMPLETE = 1,
    PW_STACK_IN_KERNEL = 2,
    PW_STACK_BY_TIMER = 4,      /* the sample stands for all of `cpu_ns` */
    PW_STACK_BLOCKED = 8,       /* of a thread that is off the CPU; it is no sample */
    PW_STACK_UNSAMPLED = 16,    /* CPU time beyond the period was not spent in the kernel */
    PW_STACK_BY_TICK = 1 << 10, /* it stands for the thread's CPU time that no other sample does */
    PW_STACK_PAGE_FAULT = 1 << 11,
    PW_STACK_SYSTEM_CALL = 1 << 12,
    PW_STACK_AWAITS_TICK = 1 << 13, /* a tick will say where CPU time beyond the period went */
} pw_stack_flag;

/* From this bit on, the flags hold the system call's number plus one; 0 if that is unknown. */
enum {
    PW_STACK_CALL_SHIFT = 16
};

/* A sample or a captured stack, as a change to the last stack on the same ring. The frames that
 * are new follow it, outermost first. */
typedef struct pw_stack_record {
    uint64_t time_ns;
    uint64_t value;  /* the periods that a sample stands for, or the id of a captured stack */
    uint64_t cpu_ns; /* the thread's CPU time since its last record of that; 0 if unknown */
    uint32_t flags;
    uint32_t kept;                            /* how many outer frames stay */
    uint64_t registers[PW_SAMPLED_REGISTERS]; /* of a sample, by their DWARF numbers */
} pw_stack_record;

/* CPU time that no sample will follow. */
typedef struct pw_cpu_time_record {
    uint64_t time_ns;
    uint64_t cpu_ns;
    int32_t tid;
    uint32_t flags;      /* PW_STACK_UNSAMPLED */
    uint64_t skipped_ns; /* more time, whose signals were let pass to keep the cost down */
} pw_cpu_time_record;

/* A process is about to run another program. */
typedef struct pw_launch_record {
    uint64_t cpu_ns; /* of its thread, already accounted for */
    int32_t pid;
} pw_launch_record;

typedef struct pw_pause_record {
    uint64_t time_ns;
    uint32_t paused;
} pw_pause_record;

typedef struct pw_resident_record {
    uint64_t time_ns;
    uint64_t bytes;
} pw_resident_record;
