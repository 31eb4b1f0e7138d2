/* Parses the files of /proc/PID. */
#include "measure/record/procfs.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/files/files.h"
#include "base/system/clock.h"
#include "base/system/system_files.h"
#include "base/text/strings.h"

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static bool parse_mapping(char *line, pw_code_mapping *mapping)
{
    char *fields[5];
    for (size_t i = 0; i < PW_COUNT_OF(fields); i++) {
        fields[i] = strsep(&line, " ");
        if (!fields[i])
            return false;
    }
    char *dash;
    mapping->start = strtoull(fields[0], &dash, 16);
    mapping->end = *dash == '-' ? strtoull(dash + 1, NULL, 16) : 0;
    mapping->file_offset = strtoull(fields[2], NULL, 16);
    mapping->inode = strtoull(fields[4], NULL, 10);
    mapping->path = line ? pw_trim(line) : "";
    return strchr(fields[1], 'x') != NULL;
}

void pw_visit_code_mappings(int pid, void (*visit)(const pw_code_mapping *mapping, void *data),
                            void *data)
{
    char *text = pw_system_text("/proc/%d/maps", pid);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        pw_code_mapping mapping = {0};
        if (parse_mapping(line, &mapping))
            visit(&mapping, data);
    }
    free(text);
}

static void list_numbers(int pid, const char *name, pw_id_list *ids)
{
    char *folder = pw_format("/proc/%d/%s", pid, name);
    pw_path_list entries = {0};
    pw_list_folder(folder, "", &entries, NULL);
    PW_EACH (entry, &entries)
        pw_array_push(ids, (int)strtol(pw_base_name(*entry), NULL, 10));
    pw_path_list_free(&entries);
    free(folder);
}

void pw_list_threads(int pid, pw_id_list *ids)
{
    list_numbers(pid, "task", ids);
}

void pw_list_descriptors(int pid, pw_id_list *ids)
{
    list_numbers(pid, "fd", ids);
}

void pw_list_children(int pid, int tid, pw_id_list *ids)
{
    char *text = pw_system_text("/proc/%d/task/%d/children", pid, tid);
    for (char *rest = text, *word; (word = strsep(&rest, " ")) && *word;)
        pw_array_push(ids, (int)strtol(word, NULL, 10));
    free(text);
}

/* Columns of /proc/PID/stat, counted from the one after the name. */
enum {
    STATE = 0,
    PARENT = 1,
    MINOR_FAULTS = 7,
    MAJOR_FAULTS = 9,
    CHILDREN_USER_TICKS = 13,
    CHILDREN_SYSTEM_TICKS = 14,
    THREAD_COUNT = 17,
    START_TICKS = 19,
    RESIDENT_PAGES = 21,
    COLUMNS,
};

static bool parse_status(char *line, pw_process_status *status)
{
    const char *name = strchr(line, '(');
    char *name_end = strrchr(line, ')');
    if (!name || !name_end || name_end[1] != ' ')
        return false;
    char state = name_end[2 + STATE];
    char *rest = name_end + 2;
    uint64_t columns[COLUMNS] = {0};
    for (size_t i = 0; i < COLUMNS && rest; i++)
        columns[i] = strtoull(strsep(&rest, " "), NULL, 10);
    uint64_t ticks = columns[CHILDREN_USER_TICKS] + columns[CHILDREN_SYSTEM_TICKS];
    /* The first thread is a zombie too when it has ended and the others have not. */
    *status = (pw_process_status){
        .parent = (int)columns[PARENT],
        .start_ticks = columns[START_TICKS],
        .is_running = (state != 'Z' && state != 'X') || columns[THREAD_COUNT] > 1,
        .is_held_by_tracer = state == 't',
        .resident_bytes = columns[RESIDENT_PAGES] * (uint64_t)sysconf(_SC_PAGESIZE),
        .minor_faults = columns[MINOR_FAULTS],
        .major_faults = columns[MAJOR_FAULTS],
        .children_cpu_ns = ticks * (UINT64_C(1000000000) / (uint64_t)sysconf(_SC_CLK_TCK))};
    memcpy(status->name, name + 1, PW_MIN((size_t)(name_end - name - 1), sizeof status->name - 1));
    return true;
}

bool pw_read_process_status(int pid, pw_process_status *status)
{
    char *line = pw_system_text("/proc/%d/stat", pid);
    clockid_t clock;
    struct timespec used;
    bool found = line && clock_getcpuclockid(pid, &clock) == 0 &&
                 pw_read_clock(clock, &used) == 0 && parse_status(line, status);
    if (found)
        status->cpu_ns = (uint64_t)used.tv_sec * UINT64_C(1000000000) + (uint64_t)used.tv_nsec;
    free(line);
    return found;
}

bool pw_process_is_running(int pid)
{
    pw_process_status status;
    return pw_read_process_status(pid, &status) && status.is_running;
}

pw_schedule_totals pw_read_schedule_totals(int pid, int tid)
{
    pw_schedule_totals totals = {0};
    char *text = pw_system_text("/proc/%d/task/%d/schedstat", pid, tid);
    if (!text)
        return totals;
    char *next = text;
    totals.running_ns = strtoull(next, &next, 10);
    totals.queued_ns = strtoull(next, &next, 10);
    totals.turns = strtoull(next, &next, 10);
    totals.read_ns = (uint64_t)pw_now_ns();
    free(text);
    return totals;
}

int pw_inner_thread_id(int tid)
{
    char *status = pw_system_text("/proc/%d/status", tid);
    char *ids = pw_system_field(status, "NSpid");
    const char *last = ids ? strrchr(ids, '\t') : NULL;
    int inner = last ? (int)strtol(last, NULL, 10) : 0;
    inner = status ? inner : -1;
    free(ids);
    free(status);
    return inner;
}

uint64_t pw_namespace_id(const char *kind)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/self/ns/%s", kind);
    return stat(path, &status) == 0 ? status.st_ino : 0;
}
