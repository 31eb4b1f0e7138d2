/* Imports what `nsys export --type sqlite` writes: GPU work, API calls, NVTX ranges and CPU
 * samples.
 *
 * These files hold whole environments and the programs' output, access tokens included. Only the
 * facts named here are read, so none of that can reach a run. */
#include <inttypes.h>

#include "base/containers/hash.h"
#include "base/text/escape.h"
#include "base/text/strings.h"
#include "run/formats/import/gpu/nsys_database.h"
#include "run/formats/import/gpu/nsys_nccl.h"
#include "run/formats/import/threads.h"
#include "run/store/ranges.h"

enum {
    ID_BITS = 24,
    ID_MASK = (1 << ID_BITS) - 1,
    MOST_ATTRIBUTES = 16,
    MEMORY_PINNED = 1, /* the last kind that is the host's */
    MEMORY_RELEASE = 1
};
enum {
    NVTX_MARK = 34,
    NVTX_PUSH_POP = 59,
    NVTX_START_END = 60,
    NVTXT_MARK = 69,
    NVTXT_PUSH_POP = 70,
    NVTXT_START_END = 71
};

/* A table of work on a GPU. */
typedef struct gpu_table {
    const char *name;
    pw_slice_role role;
    const char *label; /* of every row, unless the row has a name */
    const char *attributes[MOST_ATTRIBUTES];
} gpu_table;

static const gpu_table gpu_tables[] = {
    {"CUPTI_ACTIVITY_KIND_KERNEL",
     PW_ROLE_KERNEL,
     PW_UNKNOWN_NAME,
     {"correlationId", "gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ",
      "registersPerThread", "staticSharedMemory", "dynamicSharedMemory", "localMemoryPerThread",
      "graphNodeId"}},
    {"CUPTI_ACTIVITY_KIND_MEMCPY",
     PW_ROLE_TRANSFER,
     "Memcpy",
     {"correlationId", "bytes", "srcKind", "dstKind"}},
    {"CUPTI_ACTIVITY_KIND_MEMSET", PW_ROLE_TRANSFER, "Memset", {"correlationId", "bytes"}},
    /* By default a graph is traced as a whole, and its kernels are in no table. */
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", PW_ROLE_KERNEL, "CUDA graph", {"correlationId", "graphId"}},
};

static const char *const call_tables[] = {"CUPTI_ACTIVITY_KIND_RUNTIME",
                                          "OSRT_API",
                                          "CUBLAS_EVENTS",
                                          "CUDNN_EVENTS",
                                          "MPI_P2P_EVENTS",
                                          "MPI_COLLECTIVES_EVENTS",
                                          "MPI_START_WAIT_EVENTS",
                                          "MPI_OTHER_EVENTS",
                                          "OPENGL_API",
                                          "VULKAN_API"};

static bool recognizes(const pw_probe *probe)
{
    enum {
        APPLICATION_ID_OFFSET = 68
    };
    return pw_probe_starts_with(probe, "SQLite format 3") &&
           probe->size > APPLICATION_ID_OFFSET + 4 &&
           memcmp(probe->bytes + APPLICATION_ID_OFFSET, "\0\0\0", 4) == 0;
}

/* Global ids hold the pid and the tid side by side. */
static int64_t pid_in(pw_nsys_database *database, const char *column)
{
    return pw_nsys_integer(database, column, 0) >> ID_BITS & ID_MASK;
}

static int64_t row_tid(pw_nsys_database *database)
{
    return pw_nsys_integer(database, "globalTid", 0) & ID_MASK;
}

static uint64_t row_link(pw_nsys_database *database, int64_t pid)
{
    uint64_t correlation = (uint32_t)pw_nsys_integer(database, "correlationId", 0);
    return correlation
               ? (uint64_t)database->import->file_index << 56 | (uint64_t)pid << 32 | correlation
               : 0;
}

/* The row's times, and those of `columns` that it has, which go into `attributes`. */
static pw_slice row_slice(pw_nsys_database *database, const char *const *columns,
                          pw_attribute *attributes)
{
    pw_slice slice = {pw_nsys_integer(database, "start", 0), .attributes.items = attributes};
    __builtin_sub_overflow(pw_nsys_integer(database, "end", slice.start_ns), slice.start_ns,
                           &slice.duration_ns);
    for (; *columns; columns++) {
        pw_value value = pw_nsys_value(database, *columns);
        if (value.type != PW_VALUE_NULL)
            attributes[slice.attributes.count++] = (pw_attribute){*columns, value};
    }
    return slice;
}

static pw_id gpu_frame(pw_nsys_database *database, const gpu_table *table)
{
    static const char *const copy_kinds[] = {
        NULL,          "Memcpy HtoD",  "Memcpy DtoH",  "Memcpy HtoA", "Memcpy AtoH",
        "Memcpy AtoA", "Memcpy AtoD",  "Memcpy DtoA",  "Memcpy DtoD", "Memcpy HtoH",
        "Memcpy PtoP", "Unified HtoD", "Unified DtoH", "Unified DtoD"};
    uint64_t copy_kind = pw_nsys_integer(database, "copyKind", 0);
    pw_function function = {
        table->role == PW_ROLE_KERNEL ? PW_FUNCTION_GPU_KERNEL : PW_FUNCTION_GPU_TRANSFER,
        pw_nsys_text(database, "shortName"), pw_nsys_text(database, "demangledName")};
    if (!function.name)
        function.name = copy_kind < PW_COUNT_OF(copy_kinds) ? copy_kinds[copy_kind] : NULL;
    if (!function.name)
        function.name = function.full_name ? function.full_name : table->label;
    if (pw_equal(function.name, function.full_name))
        function.full_name = NULL;
    pw_writer *writer = database->import->writer;
    return pw_writer_frame(writer, &(pw_frame){pw_writer_function(writer, &function)});
}

static void read_gpu_table(pw_nsys_database *database, const gpu_table *table)
{
    pw_import *import = database->import;
    pw_attribute attributes[MOST_ATTRIBUTES];
    for (pw_nsys_select(database, table->name, ""); pw_nsys_next(database);) {
        int64_t pid = pid_in(database, "globalPid");
        int64_t device = pw_nsys_integer(database, "deviceId", 0) & 0xffff;
        int64_t stream = pw_nsys_integer(database, "streamId", 0) & UINT32_MAX;
        int64_t tid = (device + 1) << 32 | stream;
        pw_thread *thread = pw_describe_thread(import, pid, tid);
        if (thread->kind != PW_THREAD_GPU_STREAM)
            thread->name = pw_arena_format(&import->storage, "GPU %" PRId64 " stream %" PRId64,
                                           device, stream);
        pw_slice slice = row_slice(database, table->attributes, attributes);
        slice.frame = gpu_frame(database, table);
        slice.linked_from = row_link(database, pid);
        pw_writer_slice(import->writer, pw_import_role_track(import, pid, tid, table->role),
                        &slice);
    }
}

static void add_thread_slice(pw_nsys_database *database, pw_slice slice, pw_slice_role role,
                             pw_function_kind kind, const char *name)
{
    pw_import *import = database->import;
    slice.frame = pw_writer_named_frame(import->writer, kind, name ? name : PW_UNKNOWN_NAME);
    pw_id track =
        pw_import_role_track(import, pid_in(database, "globalTid"), row_tid(database), role);
    bool is_open = role != PW_ROLE_INSTANT && pw_nsys_value(database, "end").type == PW_VALUE_NULL;
    (is_open ? pw_writer_begin : pw_writer_slice)(import->writer, track, &slice);
}

/* Without the CUDA version in "cudaLaunchKernel_v7000", as `nsys stats` shows it. */
static char *call_name(pw_nsys_database *database)
{
    const char *name = pw_nsys_text(database, "nameId");
    name = name ? name : pw_nsys_text(database, "textId");
    char *copy = pw_strdup(name ? name : PW_UNKNOWN_NAME);
    char *suffix = strrchr(copy, '_');
    if (suffix && suffix[1] == 'v' && strspn(suffix + 2, "0123456789") >= 4)
        *suffix = '\0';
    return copy;
}

static void read_calls(pw_nsys_database *database, const char *table)
{
    static const char *const columns[] = {"correlationId", "size", "remoteRank", "tag", NULL};
    pw_attribute attributes[PW_COUNT_OF(columns)];
    for (pw_nsys_select(database, table, ""); pw_nsys_next(database);) {
        pw_slice slice = row_slice(database, columns, attributes);
        if (table == call_tables[0])
            slice.link = row_link(database, pid_in(database, "globalTid"));
        char *name = call_name(database);
        add_thread_slice(database, slice, PW_ROLE_CALL, PW_FUNCTION_SLICE, name);
        free(name);
    }
}

static void read_nvtx(pw_nsys_database *database)
{
    static const char *const columns[] = {"domainId",    "category",    "int64Value",
                                          "uint64Value", "doubleValue", "int32Value",
                                          "uint32Value", "floatValue",  NULL};
    pw_attribute attributes[PW_COUNT_OF(columns) + PW_NSYS_NCCL_ATTRIBUTES];
    pw_nsys_nccl nccl = pw_nsys_nccl_start(database);
    for (pw_nsys_select(database, "NVTX_EVENTS", ""); pw_nsys_next(database);) {
        int64_t type = pw_nsys_integer(database, "eventType", NVTX_PUSH_POP);
        pw_slice_role role = type == NVTX_PUSH_POP || type == NVTXT_PUSH_POP     ? PW_ROLE_CALL
                             : type == NVTX_START_END || type == NVTXT_START_END ? PW_ROLE_ASYNC
                             : type == NVTX_MARK || type == NVTXT_MARK           ? PW_ROLE_INSTANT
                                                                                 : PW_ROLE_COUNT;
        if (role == PW_ROLE_COUNT)
            continue;
        const char *text = pw_nsys_text(database, "text");
        text = text ? text : pw_nsys_text(database, "textId");
        char *name = pw_strdup(text ? text : PW_UNKNOWN_NAME);
        const char *details = pw_cut_range_details(name);
        pw_slice slice = row_slice(database, columns, attributes);
        if (details)
            attributes[slice.attributes.count++] =
                (pw_attribute){PW_RANGE_DETAILS, pw_text_value(details)};
        slice.attributes.count +=
            pw_nsys_nccl_read(&nccl, database, attributes + slice.attributes.count);
        add_thread_slice(database, slice, role, PW_FUNCTION_REGION, name);
        free(name);
    }
    pw_nsys_nccl_free(&nccl);
}

/* From `--cuda-memory-usage=true`. What was allocated before the trace began is not counted. */
static void read_memory(pw_nsys_database *database)
{
    pw_import *import = database->import;
    pw_map sizes = {0};      /* of the allocations in use, by track and address */
    pw_map used_bytes = {0}; /* by track */
    for (pw_nsys_select(database, "CUDA_GPU_MEMORY_USAGE_EVENTS", "ORDER BY start");
         pw_nsys_next(database);) {
        if (pw_nsys_integer(database, "memKind", 0) <= MEMORY_PINNED)
            continue;
        char *name =
            pw_format("GPU %" PRId64 " memory allocated", pw_nsys_integer(database, "deviceId", 0));
        pw_id thread = pw_import_thread_id(import, pid_in(database, "globalPid"), PW_PROCESS_WIDE);
        pw_id track =
            pw_import_track(import, &(pw_track){thread, PW_TRACK_COUNTER, name, .unit = "bytes"});
        free(name);
        uint64_t address = (uint64_t)pw_nsys_integer(database, "address", 0);
        uint64_t *size = pw_map_slot(&sizes, pw_hash_integer(track) ^ address, NULL);
        uint64_t *used = pw_map_slot(&used_bytes, track, NULL);
        bool is_release = pw_nsys_integer(database, "memoryOperationType", 0) == MEMORY_RELEASE;
        *used -= *size;
        *size = is_release ? 0 : (uint64_t)pw_nsys_integer(database, "bytes", 0);
        *used += *size;
        pw_writer_counter(import->writer, track, pw_nsys_integer(database, "start", 0),
                          (double)*used);
    }
    pw_map_free(&sizes);
    pw_map_free(&used_bytes);
}

static void read_samples(pw_nsys_database *database)
{
    pw_import *import = database->import;
    pw_map contexts = {0};
    for (pw_nsys_select(database, "SAMPLING_CALLCHAINS", "ORDER BY id, stackDepth DESC");
         pw_nsys_next(database);) {
        const char *symbol = pw_nsys_text(database, "symbol");
        pw_id frame = pw_import_symbol(import, symbol ? symbol : PW_UNKNOWN_NAME,
                                       pw_nsys_text(database, "module"), (pw_frame){0});
        uint64_t *context = pw_map_slot(&contexts, pw_nsys_integer(database, "id", 0), NULL);
        *context = pw_writer_context(import->writer, *context, frame);
    }
    for (pw_nsys_select(database, "COMPOSITE_EVENTS", ""); pw_nsys_next(database);) {
        /* With no cycles, it is the stack at a context switch and not a sample. */
        if (pw_nsys_integer(database, "cpuCycles", 1) == 0)
            continue;
        pw_id context = pw_map_get(&contexts, pw_nsys_integer(database, "id", 0), 0);
        pw_track track = {
            pw_import_thread_id(import, pid_in(database, "globalTid"), row_tid(database)),
            PW_TRACK_SAMPLES, "samples",
            pw_writer_metric(import->writer, PW_METRIC_SAMPLES, "count", NULL)};
        pw_writer_sample(import->writer, pw_import_track(import, &track),
                         pw_nsys_integer(database, "start", 0),
                         context ? context : pw_import_no_stack(import), 1);
    }
    pw_map_free(&contexts);
}

static void read_names(pw_nsys_database *database)
{
    pw_import *import = database->import;
    for (pw_nsys_select(database, "PROCESSES", ""); pw_nsys_next(database);) {
        const char *name = pw_nsys_text(database, "name");
        if (name && *name)
            pw_describe_process(import, pid_in(database, "globalPid"))->name =
                pw_arena_strdup(&import->storage, name);
    }
    for (pw_nsys_select(database, "MPI_RANKS", ""); pw_nsys_next(database);)
        pw_describe_process(import, pid_in(database, "globalTid"))->rank =
            pw_nsys_integer(database, "rank", -1);
    for (pw_nsys_select(database, "ThreadNames", "ORDER BY priority"); pw_nsys_next(database);) {
        const char *name = pw_nsys_text(database, "nameId");
        if (name && *name)
            pw_describe_thread(import, pid_in(database, "globalTid"), row_tid(database))->name =
                pw_arena_strdup(&import->storage, name);
    }
}

static void read_facts(pw_nsys_database *database, const char *table)
{
    static const char *const facts[][2] = {{"Hostname", PW_PROVENANCE_HOST},
                                           {"CpuDescription", "nsys.cpu"},
                                           {"CpuCores", "nsys.cpu_cores"},
                                           {"OsDescription", "nsys.os"},
                                           {"NvDriverVersion", "nsys.driver"},
                                           {"CudaDriverVersion", "nsys.cuda_driver"},
                                           {"EXPORT_PRODUCT_VERSION", "nsys.version"}};
    for (pw_nsys_select(database, table, ""); pw_nsys_next(database);) {
        for (size_t index = 0; index < PW_COUNT_OF(facts); index++) {
            pw_value value = pw_nsys_value(database, "value");
            pw_short_text scratch;
            if (pw_equal(pw_nsys_text(database, "name"), facts[index][0]))
                pw_import_provenance(database->import, facts[index][1],
                                     pw_value_text(&value, &scratch));
        }
    }
}

static void read_gpus(pw_nsys_database *database)
{
    pw_import *import = database->import;
    for (pw_nsys_select(database, "TARGET_INFO_GPU", ""); pw_nsys_next(database);) {
        const char *key = pw_arena_format(&import->storage, "nsys.gpu.%" PRId64,
                                          pw_nsys_integer(database, "id", 0));
        pw_import_provenance(import, key, pw_nsys_text(database, "name"));
        int64_t sm_count = pw_nsys_integer(database, "smCount", 0);
        if (sm_count > 0)
            pw_writer_provenance(import->writer,
                                 pw_arena_format(&import->storage, "%s.smCount", key),
                                 pw_integer(sm_count));
    }
}

static void read_provenance(pw_nsys_database *database)
{
    pw_import *import = database->import;
    read_facts(database, "TARGET_INFO_SYSTEM_ENV");
    read_facts(database, "META_DATA_EXPORT");
    if (pw_nsys_select(database, "TARGET_INFO_SESSION_START_TIME", "") && pw_nsys_next(database)) {
        pw_writer_realtime_offset(import->writer, pw_nsys_integer(database, "utcEpochNs", 0));
        pw_import_date(import, pw_nsys_integer(database, "utcEpochNs", 0));
    }
    read_gpus(database);
    pw_buffer command = {0};
    for (pw_nsys_select(database, "META_DATA_CAPTURE", ""); pw_nsys_next(database);) {
        const char *name = pw_nsys_text(database, "name");
        pw_value word = pw_nsys_value(database, "value");
        if (!name || word.type != PW_VALUE_TEXT ||
            !(pw_equal(name, "PROCESS_0:COMMAND") || pw_starts_with(name, "PROCESS_0:ARGUMENT_")))
            continue;
        pw_buffer_add_text(&command, command.size ? " " : "");
        pw_escape_shell(&command, word.text);
    }
    pw_import_provenance(import, PW_PROVENANCE_COMMAND, pw_buffer_text(&command));
    pw_buffer_free(&command);
}

static bool read_tables(pw_nsys_database *database, pw_error *error)
{
    pw_import *import = database->import;
    read_provenance(database);
    read_names(database);
    read_nvtx(database);
    for (size_t index = 0; index < PW_COUNT_OF(call_tables); index++)
        read_calls(database, call_tables[index]);
    for (size_t index = 0; index < PW_COUNT_OF(gpu_tables); index++)
        read_gpu_table(database, &gpu_tables[index]);
    read_memory(database);
    read_samples(database);
    if (import->threads.tracks.count == 0)
        return pw_fail(error, PW_ERROR_INPUT, "%s: %s", import->name,
                       database->damaged ? "truncated or damaged before any event; export it again"
                                         : "holds no GPU work, calls, ranges or samples; check the "
                                           "--trace option of `nsys profile`");
    if (database->damaged || pw_stream_truncated(import->stream))
        pw_import_truncated(import);
    return true;
}

static bool read_nsys(pw_import *import, pw_error *error)
{
    pw_nsys_database database;
    bool succeeded = pw_nsys_open(&database, import, error) && read_tables(&database, error);
    pw_nsys_close(&database);
    return succeeded;
}

const pw_importer pw_nsys_importer = {"nsys", recognizes, read_nsys};
