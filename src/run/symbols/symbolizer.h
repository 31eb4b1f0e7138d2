/* Turns addresses in executables and libraries into the frames of a run: functions, inlined calls
 * and source lines. Each distinct address is looked up once. */
#pragma once

#include "run/symbols/binary.h"
#include "run/symbols/function_code.h"

typedef struct pw_symbolizer pw_symbolizer;
typedef struct pw_code_module pw_code_module; /* belongs to the symbolizer */

/* The frames at one address: the function, then those inlined in it. */
typedef struct pw_frame_chain {
    const pw_id *frames; /* last until the next lookup */
    size_t count;
} pw_frame_chain;

/* `debug_folder`, which may be NULL, is searched for separate debug files. `writer` may be NULL
 * if only code is to be read. */
pw_symbolizer *pw_symbolizer_create(pw_writer *writer, const char *debug_folder);
void pw_symbolizer_destroy(pw_symbolizer *symbolizer);

/* From now on, reads only names from the system's debug files, whose lines are slow to unpack. */
void pw_symbolizer_hurry(pw_symbolizer *symbolizer);

/* In place of a `pid`: the file at that path here may not be the one that ran, so it is not read.
 */
#define PW_NO_FILE_HERE (-1)

/* Opens a module and lists it in the run. `build_id` (hexadecimal) may be NULL, and `pid`, whose
 * view of the file system is tried first, 0. If the file is missing or is of another build, and
 * neither perf's cache nor a debuginfod server has it, its frames are named by their addresses. */
pw_code_module *pw_symbolizer_module(pw_symbolizer *symbolizer, const char *path,
                                     const char *build_id, int pid);

const char *pw_code_module_path(const pw_code_module *module);
/* NULL if its file was not found. */
pw_binary *pw_code_module_binary(const pw_code_module *module);
/* Reads its symbols and debug data now, and not at the first lookup. */
void pw_code_module_load(pw_symbolizer *symbolizer, pw_code_module *module);
/* A sentence on why its debug data could not be read. It is given once; otherwise NULL. */
const char *pw_code_module_take_problem(pw_code_module *module);
/* The compiler and its flags, once an address has been looked up; NULL if unknown. */
const char *pw_code_module_compiler(const pw_code_module *module);

/* For an address that has been looked up: its function's symbol, or NULL; and where that starts. */
const char *pw_code_module_symbol(const pw_code_module *module, uint64_t address);
uint64_t pw_code_module_function_start(pw_code_module *module, uint64_t address);

/* Turns an offset in the file into an address; unchanged if that cannot be done. */
uint64_t pw_code_module_address(const pw_code_module *module, uint64_t file_offset);

/* `address` is as the file numbers it. For a caller, pass the return address less one. */
pw_frame_chain pw_symbolize(pw_symbolizer *symbolizer, pw_code_module *module, uint64_t address);

/* For a caller's address: the frame of the function that it calls, if that is in the same module
 * and is called directly; otherwise 0. */
pw_id pw_symbolize_callee(pw_symbolizer *symbolizer, pw_code_module *module, uint64_t address);

/* Fills the zeroed `code` with the function around `address`. Fails if the module's file is
 * missing, or if the function's bounds are unknown or too far apart. */
bool pw_symbolizer_read_code(pw_symbolizer *symbolizer, pw_code_module *module, uint64_t address,
                             pw_function_code *code);
