/* Imports the CSV files of AMD's rocprof, rocprofv2 and rocprofv3: traces of kernels, copies,
 * calls and allocations, counters of kernels, and statistics. A folder may say the same thing in
 * all three. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/containers/hash.h"
#include "base/containers/intern.h"
#include "base/containers/map.h"
#include "base/text/number.h"
#include "base/text/strings.h"
#include "run/formats/import/tables/table.h"
#include "run/formats/import/threads.h"
#include "run/store/ranges.h"

#define KERNEL_HEADINGS "Kernel_Name,KernelName"
/* The last words of columns that describe a dispatch. */
#define DESCRIPTIONS " ID NAME VALUE TIMESTAMP SIZE X Y Z WORKGROUP WORKITEM "
/* The last words of derived counters that are in capitals, but do not add up. */
#define RATIOS " UTIL UTILIZATION OCCUPANCY RATE RATIO PERCENT LATENCY BANDWIDTH NUM "

/* No kernel ends within a minute of the clock's start, which is when the machine booted. */
static const int64_t EARLIEST_END_NS = 60000000000;

static const char *const headers[] = {"Name,Calls,TotalDurationNs",
                                      "Kernel_Name,Start_Timestamp,End_Timestamp,Dispatch_Id",
                                      "Kernel_Name,Start_Timestamp,End_Timestamp,Queue_Id",
                                      "Kernel_Name,Start_Timestamp,End_Timestamp,Kind",
                                      "Kernel_Name,Start_Timestamp,End_Timestamp,Grid_Size",
                                      "Kernel_Name,Counter_Name,Counter_Value",
                                      "Index,KernelName,gpu-id",
                                      "KernelName,BeginNs,EndNs",
                                      "Kind,Direction,Start_Timestamp,End_Timestamp",
                                      "Domain,Function,Start_Timestamp,End_Timestamp",
                                      "Kind,Operation,Start_Timestamp,End_Timestamp",
                                      "Node_Id,Cu_Count",
                                      NULL};
static const pw_table_layout layout = {headers, KERNEL_HEADINGS ",Name"};

static const struct {
    pw_function_kind kind;
    const char *time;
    const char *count;
} roles[] = {
    [PW_ROLE_CALL] = {PW_FUNCTION_SLICE, PW_METRIC_TIME, PW_METRIC_CALLS},
    [PW_ROLE_KERNEL] = {PW_FUNCTION_GPU_KERNEL, PW_METRIC_GPU_TIME, PW_METRIC_GPU_LAUNCHES},
    [PW_ROLE_TRANSFER] = {PW_FUNCTION_GPU_TRANSFER, PW_METRIC_GPU_TRANSFER_TIME,
                          PW_METRIC_GPU_TRANSFERS},
    [PW_ROLE_ASYNC] = {PW_FUNCTION_SLICE},
};

typedef struct statistic {
    pw_slice_role role;
    const char *name;
    double calls;
    double total_ns;
} statistic;

/* What lasts from file to file. */
typedef struct rocprof_state {
    PW_ARRAY(statistic) statistics; /* count only for a role that no trace has */
    bool is_traced[PW_COUNT_OF(roles)];
    pw_intern_table guids; /* of the processes that `rocpd convert` put into one table */
    pw_map dispatches;     /* a file of counters has a row for each counter of each */
} rocprof_state;

typedef struct rocprof_reader {
    pw_import_table table;
    rocprof_state *state;
    pw_slice_role role;
    size_t name, start, end, agent, queue, pid, tid, correlation, counter, counter_value;
    size_t source_agent, domain, guid, grid[3], workgroup[3];
    size_t untimed_count;
    bool has_allocations;
    char *row_name;
    int64_t file_pid; /* or whatever else numbers the process in the file's name */
} rocprof_reader;

static bool recognizes(const pw_probe *probe)
{
    return pw_table_has_header(probe, &layout);
}

/* Statistics of every kind have the same columns. */
static pw_slice_role role_of_statistic(const pw_import *import, const char *name)
{
    const char *file = pw_base_name(import->path);
    if (strstr(file, "kernel_stats"))
        return PW_ROLE_KERNEL;
    if (strstr(file, "copy_stats") || pw_starts_with(name, "MEMORY_COPY") ||
        pw_starts_with(name, "CopyHostTo") || pw_starts_with(name, "CopyDeviceTo"))
        return PW_ROLE_TRANSFER;
    bool is_call = (pw_starts_with(name, "hip") && isupper((unsigned char)name[3])) ||
                   pw_starts_with(name, "__hip") || pw_starts_with(name, "hsa_") ||
                   pw_ends_with(name, "_API");
    bool is_of_calls =
        strstr(file, "api_stats") || strstr(file, "marker_stats") || strstr(file, "memory_");
    return is_call || is_of_calls ? PW_ROLE_CALL : PW_ROLE_KERNEL;
}

/* Takes a faulty row for the cut end of the file, if it is the last and has no line end. */
static bool take_as_cut(pw_import_table *table, size_t row)
{
    bool is_cut = table->ends_inside_line && row + 1 == pw_csv_row_count(table->csv);
    table->is_cut |= is_cut;
    return is_cut;
}

static bool read_statistics(rocprof_reader *reader, pw_error *error)
{
    pw_import_table *table = &reader->table;
    pw_import *import = table->import;
    /* This file sums up the other files of statistics. */
    if (strstr(pw_base_name(import->path), "domain_stats") && import->file_count > 1)
        return true;
    for (size_t row = 0; row < pw_csv_row_count(table->csv); row++) {
        if (pw_table_is_addition(table, row))
            continue;
        const char *name = pw_csv_cell(table->csv, row, pw_table_find(table, "Name"));
        statistic added = {role_of_statistic(import, name),
                           pw_arena_strdup(&import->storage, name)};
        if (!pw_table_number(table, row, pw_table_find(table, "Calls"), &added.calls, error) ||
            !pw_table_number(table, row, pw_table_find(table, "TotalDurationNs"), &added.total_ns,
                             error))
            return row > 0 && take_as_cut(table, row);
        pw_array_push(&reader->state->statistics, added);
        pw_table_save_row(table, row);
    }
    return true;
}

/* The number at the end of a cell such as "Agent 2". */
static int64_t id_in(const rocprof_reader *reader, size_t row, size_t column, int64_t otherwise)
{
    const char *cell = pw_csv_cell(reader->table.csv, row, column);
    cell += strcspn(cell, "0123456789");
    pw_parse_integer(cell, strlen(cell), &otherwise);
    return otherwise;
}

/* NaN if the table does not give it. */
static double size_in(const rocprof_reader *reader, size_t row, size_t column)
{
    double size = NAN;
    bool is_there = column != PW_CSV_NO_COLUMN &&
                    pw_table_number(&reader->table, row, column, &size, &(pw_error){0});
    return is_there ? size : NAN;
}

/* On a GPU with waves of 32, a workgroup takes two compute units. */
static bool read_agents(rocprof_reader *reader, pw_error *error)
{
    const pw_import_table *table = &reader->table;
    pw_import *import = table->import;
    for (size_t row = 0; row < pw_csv_row_count(table->csv); row++) {
        double units = size_in(reader, row, pw_table_find(table, "Cu_Count"));
        double wave = size_in(reader, row, pw_table_find(table, "Wave_Front_Size"));
        int64_t node = id_in(reader, row, pw_table_find(table, "Node_Id"), 0);
        if (wave > 0 && units > 0)
            pw_writer_provenance(
                import->writer,
                pw_arena_format(&import->storage, "rocprof.gpu.%" PRId64 ".smCount", node),
                pw_real(wave == 32 ? units / 2 : units));
    }
    return import->file_count > 1 ||
           pw_fail(error, PW_ERROR_INPUT, "%s: only describes the GPUs; import its whole folder",
                   import->name);
}

/* The hardware's own counters are in capitals. Most derived ones are percentages or rates. */
static const char *unit_of_counter(const char *name)
{
    if (pw_is_listed(" FETCH_SIZE WRITE_SIZE FetchSize WriteSize ", name))
        return "KiB";
    const char *last = strrchr(name, '_');
    bool is_raw = last && !strpbrk(name, "abcdefghijklmnopqrstuvwxyz") &&
                  !pw_is_listed(DESCRIPTIONS, last + 1) && !pw_is_listed(RATIOS, last + 1) &&
                  !strstr(name, "GPR");
    return is_raw || pw_ends_with(name, "_sum") || pw_equal(name, "Wavefronts") ? "count" : NULL;
}

static bool add_counter(rocprof_reader *reader, pw_id context, const char *name, size_t row,
                        size_t column, pw_error *error)
{
    pw_import *import = reader->table.import;
    const char *unit = unit_of_counter(name);
    double value = 0;
    if (!unit || pw_csv_is_missing(reader->table.csv, row, column))
        return true;
    if (!pw_table_number(&reader->table, row, column, &value, error))
        return false;
    pw_import_add_value(import, pw_import_metric(import, name, unit), context, 0, value);
    return true;
}

static bool add_counters(rocprof_reader *reader, size_t row, pw_error *error)
{
    const pw_csv *csv = reader->table.csv;
    pw_id context = pw_import_named(reader->table.import, 0, PW_FUNCTION_GPU_KERNEL,
                                    pw_csv_cell(csv, row, reader->name));
    bool succeeded = add_counter(reader, context, pw_csv_cell(csv, row, reader->counter), row,
                                 reader->counter_value, error);
    for (size_t column = 0; succeeded && column < pw_csv_column_count(csv); column++)
        succeeded = add_counter(reader, context, pw_csv_heading(csv, column), row, column, error);
    pw_table_save_row(&reader->table, row);
    return succeeded;
}

static pw_id track_of(rocprof_reader *reader, size_t row, int64_t pid)
{
    pw_import *import = reader->table.import;
    if (reader->role == PW_ROLE_CALL || reader->role == PW_ROLE_ASYNC)
        return pw_import_role_track(import, pid, id_in(reader, row, reader->tid, 0), reader->role);
    /* The CPU is an agent too, and a copy belongs to the GPU. */
    bool is_to_host = reader->role == PW_ROLE_TRANSFER &&
                      pw_ends_with(pw_csv_cell(reader->table.csv, row, reader->name), "TO_HOST");
    int64_t agent =
        id_in(reader, row, is_to_host ? reader->source_agent : reader->agent, 0) & 0xffff;
    int64_t queue = id_in(reader, row, reader->queue, 0) & UINT32_MAX;
    int64_t tid = (agent + 1) << 32 | queue;
    pw_thread *thread = pw_describe_thread(import, pid, tid);
    if (thread->kind != PW_THREAD_GPU_STREAM)
        thread->name =
            pw_arena_format(&import->storage, "GPU %" PRId64 " queue %" PRId64, agent, queue);
    return pw_import_role_track(import, pid, tid, reader->role);
}

/* rocprof counts a grid in threads. */
static double blocks_of(const rocprof_reader *reader, size_t row)
{
    double blocks = 1;
    for (size_t i = 0; i < PW_COUNT_OF(reader->grid); i++)
        if (i == 0 || reader->grid[i] != PW_CSV_NO_COLUMN)
            blocks *= ceil(size_in(reader, row, reader->grid[i]) /
                           size_in(reader, row, reader->workgroup[i]));
    return blocks;
}

/* The slice lasts until the next call, and as long as `details`. */
static pw_slice name_slice(rocprof_reader *reader, size_t row, pw_attribute *details)
{
    const pw_csv *csv = reader->table.csv;
    const char *cell = pw_csv_cell(csv, row, reader->name);
    free(reader->row_name);
    char *name = reader->row_name = pw_strdup(*cell ? cell : PW_UNKNOWN_NAME);
    bool is_range = pw_starts_with(pw_csv_cell(csv, row, reader->domain), "MARKER_CORE");
    const char *rest = is_range ? pw_cut_range_details(name) : NULL;
    *details = (pw_attribute){PW_RANGE_DETAILS, pw_text_value(rest)};
    double blocks = reader->role == PW_ROLE_KERNEL ? blocks_of(reader, row) : NAN;
    if (isfinite(blocks))
        *details = (pw_attribute){"blocks", pw_real(blocks)};
    pw_function_kind kind = is_range ? PW_FUNCTION_REGION : roles[reader->role].kind;
    return (pw_slice){.frame = pw_writer_named_frame(reader->table.import->writer, kind, name),
                      .attributes = {details, rest || isfinite(blocks)}};
}

static bool add_slice(rocprof_reader *reader, size_t row, pw_error *error)
{
    pw_import *import = reader->table.import;
    const pw_csv *csv = reader->table.csv;
    pw_attribute details;
    pw_slice slice = name_slice(reader, row, &details);
    int64_t end_ns = 0;
    if (!pw_csv_integer(csv, row, reader->start, &slice.start_ns, error) ||
        !pw_csv_integer(csv, row, reader->end, &end_ns, error))
        return false;
    if (end_ns < slice.start_ns && take_as_cut(&reader->table, row))
        return true;
    if (slice.start_ns == 0 && end_ns > EARLIEST_END_NS) {
        reader->untimed_count++;
        return true;
    }
    if (slice.start_ns < 0 || end_ns < slice.start_ns)
        return pw_fail(error, PW_ERROR_INPUT,
                       "%s:%" PRIu64 ": the row ends before it starts; remove it", import->name,
                       pw_csv_line(csv, row));
    slice.duration_ns = end_ns - slice.start_ns;
    const int64_t dispatch[] = {slice.start_ns, end_ns, id_in(reader, row, reader->agent, 0),
                                id_in(reader, row, reader->queue, 0)};
    bool is_new = true;
    if (reader->role == PW_ROLE_KERNEL)
        pw_map_slot(&reader->state->dispatches, pw_hash_bytes(dispatch, sizeof dispatch), &is_new);
    int64_t process = reader->file_pid;
    if (reader->guid != PW_CSV_NO_COLUMN)
        process = pw_intern(&reader->state->guids, pw_csv_cell(csv, row, reader->guid));
    const int64_t launch[] = {process, id_in(reader, row, reader->correlation, 0)};
    if (reader->has_allocations)
        pw_table_save_row(&reader->table, row);
    else if (launch[1] != 0)
        *(reader->role == PW_ROLE_CALL ? &slice.link : &slice.linked_from) =
            pw_hash_bytes(launch, sizeof launch);
    if (is_new)
        pw_writer_slice(import->writer,
                        track_of(reader, row, id_in(reader, row, reader->pid, process)), &slice);
    reader->state->is_traced[reader->role] = true;
    return true;
}

/* rocprofv3 starts a file's name with the pid, unless it is given a name such as "job1_rank3". */
static int64_t last_number_in(const char *name)
{
    int64_t number = 0;
    for (char *end; *(name += strcspn(name, "0123456789")); name = end)
        number = strtoll(name, &end, 10);
    return number;
}

static void find_columns(rocprof_reader *reader)
{
    const pw_import_table *table = &reader->table;
    reader->role = pw_table_find(table, KERNEL_HEADINGS) != PW_CSV_NO_COLUMN ? PW_ROLE_KERNEL
                   : pw_table_find(table, "Direction") != PW_CSV_NO_COLUMN   ? PW_ROLE_TRANSFER
                                                                             : PW_ROLE_CALL;
    reader->name = pw_table_find(table, KERNEL_HEADINGS ",Direction,Function");
    /* rocprofv2 names the kernel that a call launches. */
    reader->domain = pw_table_find(table, "Domain");
    if (reader->domain != PW_CSV_NO_COLUMN &&
        pw_table_find(table, "Function") != PW_CSV_NO_COLUMN) {
        reader->role = PW_ROLE_CALL;
        reader->name = pw_table_find(table, "Function");
    }
    /* The time of an allocation is within that of a call, which another file may have. */
    reader->has_allocations = reader->name == PW_CSV_NO_COLUMN;
    if (reader->has_allocations) {
        reader->role = table->import->file_count > 1 ? PW_ROLE_ASYNC : PW_ROLE_CALL;
        reader->name = pw_table_find(table, "Operation");
    }
    reader->start = pw_table_find(table, "Start_Timestamp,BeginNs");
    reader->end = pw_table_find(table, "End_Timestamp,EndNs");
    reader->agent = pw_table_find(table, "Agent_Id,gpu-id,Destination_Agent_Id");
    reader->source_agent = pw_table_find(table, "Source_Agent_Id");
    reader->queue = pw_table_find(table, "Queue_Id,Stream_Id");
    reader->pid = pw_table_find(table, "Process_Id,pid");
    reader->guid = pw_table_find(table, "Guid");
    reader->tid = pw_table_find(table, "Thread_Id,tid");
    reader->correlation = pw_table_find(table, "Correlation_Id");
    reader->counter = pw_table_find(table, "Counter_Name");
    reader->counter_value = pw_table_find(table, "Counter_Value");
    reader->grid[0] = pw_table_find(table, "Grid_Size_X,Grid_Size");
    reader->grid[1] = pw_table_find(table, "Grid_Size_Y");
    reader->grid[2] = pw_table_find(table, "Grid_Size_Z");
    reader->workgroup[0] = pw_table_find(table, "Workgroup_Size_X,Workgroup_Size");
    reader->workgroup[1] = pw_table_find(table, "Workgroup_Size_Y");
    reader->workgroup[2] = pw_table_find(table, "Workgroup_Size_Z");
    reader->file_pid = last_number_in(pw_base_name(table->import->path));
}

static bool read_trace(rocprof_reader *reader, pw_error *error)
{
    const pw_csv *csv = reader->table.csv;
    find_columns(reader);
    bool has_counters = reader->counter != PW_CSV_NO_COLUMN || reader->start == PW_CSV_NO_COLUMN;
    for (size_t column = 0; column < pw_csv_column_count(csv); column++)
        has_counters |= unit_of_counter(pw_csv_heading(csv, column)) != NULL;
    if (reader->start == PW_CSV_NO_COLUMN)
        pw_import_caveat(reader->table.import,
                         "it has no times of kernels; profile with `--timestamp on` or "
                         "`--kernel-trace` to get them");
    for (size_t row = 0; row < pw_csv_row_count(csv); row++) {
        if (pw_table_is_addition(&reader->table, row))
            continue;
        if ((reader->start != PW_CSV_NO_COLUMN && !add_slice(reader, row, error)) ||
            (has_counters && !add_counters(reader, row, error)))
            return false;
    }
    if (reader->untimed_count > 0)
        pw_import_caveat(reader->table.import,
                         "rows whose start was not recorded, and so have no time: %zu",
                         reader->untimed_count);
    return true;
}

static bool read_rocprof(pw_import *import, pw_error *error)
{
    import->state = import->state ? import->state : PW_NEW(rocprof_state, 1);
    rocprof_reader reader = {.state = import->state};
    if (!pw_table_load(&reader.table, import, &layout, error))
        return false;
    bool has_totals = pw_table_find(&reader.table, "TotalDurationNs") != PW_CSV_NO_COLUMN;
    bool has_agents = pw_table_find(&reader.table, "Cu_Count") != PW_CSV_NO_COLUMN;
    size_t known_processes = import->threads.processes.count;
    bool succeeded = (has_agents   ? read_agents
                      : has_totals ? read_statistics
                                   : read_trace)(&reader, error);
    if (succeeded && pw_csv_row_count(reader.table.csv) == 0 && import->file_count <= 1)
        succeeded =
            pw_fail(error, PW_ERROR_INPUT,
                    "%s: has no rows; check that rocprof saw the GPU at work", import->name);
    pw_import_rank_from_name(import, known_processes);
    free(reader.row_name);
    return pw_table_close(&reader.table, succeeded);
}

static void finish(pw_import *import)
{
    rocprof_state *state = import->state;
    bool has_kernels = state->is_traced[PW_ROLE_KERNEL];
    PW_EACH (each, &state->statistics) {
        if (state->is_traced[each->role])
            continue;
        pw_id context = pw_import_named(import, 0, roles[each->role].kind, each->name);
        pw_import_add_value(import, pw_import_metric(import, roles[each->role].time, "ns"), context,
                            0, each->total_ns);
        pw_import_add_value(import, pw_import_metric(import, roles[each->role].count, "count"),
                            context, 0, each->calls);
        has_kernels |= each->role == PW_ROLE_KERNEL;
    }
    if (has_kernels)
        pw_writer_default_metric(import->writer,
                                 pw_import_metric(import, PW_METRIC_GPU_TIME, "ns").id);
    pw_array_free(&state->statistics);
    pw_map_free(&state->dispatches);
    pw_intern_free(&state->guids);
    free(state);
}

const pw_importer pw_rocprof_importer = {"rocprof", recognizes, read_rocprof,
                                         .shares_threads = true, .finish = finish};
