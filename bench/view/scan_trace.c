/* The baseline: reads every event of a run once, as a viewer that loads its trace must. */
#include <inttypes.h>
#include <stdio.h>

#include "perfwright/run.h"

static bool count_event(const pw_event *event __attribute__((unused)), void *count)
{
    ++*(uint64_t *)count;
    return true;
}

int main(int count, char **words)
{
    pw_error error = {.message = "usage: view_scan_trace RUN"};
    pw_run *run = count == 2 ? pw_run_open(words[1], &error) : NULL;
    uint64_t event_count = 0;
    bool read = run != NULL;
    for (pw_id track = 1; read && track <= pw_run_about(run)->track_count; track++)
        read = pw_run_visit_events(run, track, INT64_MIN, INT64_MAX, count_event, &event_count,
                                   &error);
    if (read)
        printf("%" PRIu64 "\n", event_count);
    else
        fprintf(stderr, "%s\n", error.message);
    pw_run_close(run);
    return !read;
}
