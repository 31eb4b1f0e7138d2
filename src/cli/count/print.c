/* The plan, the counts and EPD, for people and as JSON. */
#include "cli/count/print.h"

#include "base/syntax/json_writer.h"
#include "base/text/format.h"
#include "base/text/table.h"
#include "cli/command.h"
#include "measure/counters/save.h"

enum {
    PLANNED_EVENTS_SHOWN = 16,
    TYPES_SHOWN = 12,
    TYPE_EVENTS_SHOWN = 4,
    PAIRS_SHOWN = 5
};

static void list_names(pw_buffer *line, const pw_event_list *events, const pw_event_set *set,
                       const pw_event_set *except)
{
    size_t listed = 0;
    PW_EACH (event, set)
        if (!pw_event_set_has(except, *event) && ++listed <= PLANNED_EVENTS_SHOWN)
            pw_buffer_printf(line, "%s%s", listed > 1 ? ", " : "", events->items[*event].name);
    if (listed > PLANNED_EVENTS_SHOWN)
        pw_buffer_printf(line, " and %zu more", listed - PLANNED_EVENTS_SHOWN);
}

void pw_count_print_plan(const pw_session *session, const pw_plan *plan, pw_plan_stage stage)
{
    const pw_event_list *events = session->options.events;
    bool multiplexed = session->options.method == PW_MERGE_MULTIPLEX;
    const char *plural = plan->count == 1 ? "" : "s";
    if (stage == PW_STAGE_SURVEY) {
        pw_notice("survey: %zu run%s to count every pair of events together", plan->count, plural);
        return;
    }
    if (stage == PW_STAGE_REVISED)
        pw_notice("the program has regions or tasks, so its runs need link events; new plan: %zu "
                  "run%s",
                  plan->count, plural);
    else
        pw_notice("plan: %zu event%s in %zu %s%s", events->count, events->count == 1 ? "" : "s",
                  plan->count, multiplexed ? "multiplexed group" : "run", plural);
    for (size_t i = 0; plan->count > 1 && i < plan->count; i++) {
        const pw_planned_run *run = &plan->items[i];
        pw_buffer line = {0};
        list_names(&line, events, &run->events, &run->links);
        if (run->links.count > 0) {
            pw_buffer_add_text(&line, "; linked by ");
            list_names(&line, events, &run->links, &(pw_event_set){0});
        }
        pw_notice("  %s %zu: %s", multiplexed ? "group" : "run", i + 1, pw_buffer_text(&line));
        pw_buffer_free(&line);
    }
}

static const pw_column *counted_column(const pw_profile *profile, size_t event)
{
    bool counted = event < profile->columns.count && profile->columns.items[event].counted;
    return counted ? &profile->columns.items[event] : NULL;
}

static double type_total(const pw_profile *profile, pw_range type, size_t event)
{
    const double *counts = pw_profile_counts(profile, event);
    double total = 0;
    for (size_t i = type.begin; counts && i < type.end; i++)
        total += counts[i];
    return total;
}

static void write_names(pw_json *json, const char *key, const pw_event_list *events,
                        const pw_event_set *set)
{
    pw_json_begin_array(json, key);
    PW_EACH (event, set)
        pw_json_string(json, NULL, events->items[*event].name);
    pw_json_end_array(json);
}

static void write_events(pw_json *json, const pw_session *session)
{
    const pw_event_list *events = session->options.events;
    pw_json_begin_array(json, "events");
    for (size_t event = 0; event < events->count; event++) {
        const pw_column *column = counted_column(&session->profile, event);
        pw_json_begin_object(json, NULL);
        pw_json_string(json, "name", events->items[event].name);
        if (column)
            pw_json_integer(json, "count", (int64_t)column->total);
        else
            pw_json_null(json, "count");
        pw_json_string(json, "unit", pw_event_unit(&events->items[event]));
        pw_json_boolean(json, "user_only", events->items[event].user_only);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
}

static void write_plan(pw_json *json, const pw_session *session)
{
    const pw_event_list *events = session->options.events;
    pw_json_begin_array(json, "plan");
    PW_EACH (run, &session->plan) {
        pw_json_begin_object(json, NULL);
        write_names(json, "events", events, &run->events);
        write_names(json, "links", events, &run->links);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
}

static void write_types(pw_json *json, const pw_session *session)
{
    const pw_profile *profile = &session->profile;
    pw_json_begin_array(json, "regions");
    for (pw_range type = {0}; pw_profile_next_type(profile, &type);) {
        pw_json_begin_object(json, NULL);
        char *path = pw_names_path_text(&session->names, pw_range_path(profile, type));
        pw_json_string(json, "path", path);
        free(path);
        pw_json_integer(json, "instances", (int64_t)pw_range_size(type));
        pw_json_begin_object(json, "counts");
        for (size_t event = 0; event < profile->columns.count; event++) {
            if (counted_column(profile, event) && !session->options.events->items[event].repeated)
                pw_json_integer(json, session->options.events->items[event].name,
                                (int64_t)type_total(profile, type, event));
        }
        pw_json_end_object(json);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
}

static void write_epd(pw_json *json, const pw_event_list *events, const pw_epd *epd)
{
    pw_json_real(json, "epd", epd->value);
    pw_json_integer(json, "pairs_without_reference", (int64_t)epd->pairs_without_reference);
    pw_json_begin_array(json, "pairs");
    PW_EACH (pair, &epd->pairs) {
        pw_json_begin_object(json, NULL);
        pw_json_string(json, "first", events->items[pair->first].name);
        pw_json_string(json, "second", events->items[pair->second].name);
        pw_json_real(json, "epd", pair->epd);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
}

static void write_result(const pw_session *session, const pw_derived_list *derived,
                         const pw_epd *epd)
{
    pw_json json = {.file = stdout};
    pw_json_begin_object(&json, NULL);
    pw_json_integer(&json, "runs", (int64_t)session->runs);
    write_events(&json, session);
    write_plan(&json, session);
    pw_json_integer(&json, "elapsed_ns", session->profile.end_ns - session->profile.start_ns);
    pw_json_integer(&json, "status", session->status);
    pw_json_begin_object(&json, "derived");
    PW_EACH (each, derived)
        pw_json_real(&json, each->ratio->name, each->value);
    pw_json_end_object(&json);
    write_types(&json, session);
    pw_json_begin_array(&json, "warnings");
    PW_EACH (warning, &session->warnings)
        pw_json_string(&json, NULL, *warning);
    pw_json_end_array(&json);
    if (epd)
        write_epd(&json, session->options.events, epd);
    pw_json_end_object(&json);
    pw_json_finish(&json);
}

static void print_totals(const pw_session *session, const pw_derived_list *derived)
{
    const pw_event_list *events = session->options.events;
    pw_table table = {0};
    pw_table_column(&table, "Count", PW_ALIGN_RIGHT);
    pw_table_column(&table, "Event", PW_ALIGN_LEFT);
    for (size_t event = 0; event < events->count; event++) {
        const pw_perf_event *about = &events->items[event];
        const pw_column *column = counted_column(&session->profile, event);
        pw_table_text(&table, column ? pw_format_metric(column->total, pw_event_unit(about)).text
                                     : "not counted");
        pw_table_cell(&table, "%s%s", about->name, about->user_only ? " (user space only)" : "");
    }
    PW_EACH (each, derived) {
        pw_table_text(&table, each->ratio->is_share ? pw_format_share(each->value).text
                                                    : pw_format_count(each->value).text);
        pw_table_text(&table, each->ratio->description);
    }
    double elapsed_ns = (double)(session->profile.end_ns - session->profile.start_ns);
    pw_table_text(&table, pw_format_duration(elapsed_ns).text);
    if (session->runs > 1)
        pw_table_cell(&table, "elapsed in one of %zu runs", session->runs);
    else
        pw_table_text(&table, "elapsed");
    pw_table_print(&table, stdout);
    pw_table_free(&table);
}

static void print_types(const pw_session *session)
{
    const pw_profile *profile = &session->profile;
    const pw_event_list *events = session->options.events;
    size_t shown = PW_MIN(events->count, (size_t)TYPE_EVENTS_SHOWN);
    pw_table table = {0};
    pw_table_column(&table, "Region or task", PW_ALIGN_LEFT);
    pw_table_column(&table, "Instances", PW_ALIGN_RIGHT);
    for (size_t event = 0; event < shown; event++)
        pw_table_column(&table, events->items[event].name, PW_ALIGN_RIGHT);
    size_t types = 0;
    for (pw_range type = {0}; pw_profile_next_type(profile, &type);) {
        if (++types > TYPES_SHOWN)
            continue;
        char *path = pw_names_path_text(&session->names, pw_range_path(profile, type));
        pw_table_text(&table, path);
        free(path);
        pw_table_text(&table, pw_format_count((double)pw_range_size(type)).text);
        for (size_t event = 0; event < shown; event++) {
            const char *unit = pw_event_unit(&events->items[event]);
            pw_short_text total = pw_format_metric(type_total(profile, type, event), unit);
            pw_table_text(&table, counted_column(profile, event) ? total.text : "-");
        }
    }
    putchar('\n');
    pw_table_print(&table, stdout);
    pw_table_free(&table);
    if (types > TYPES_SHOWN || shown < events->count)
        puts("For every region and event, use --json, or -o and then `report --by region`.");
}

static void print_epd(const pw_event_list *events, const pw_epd *epd)
{
    printf("EPD %.2f over %zu pairs of events; about 1 is as good as another run.\n", epd->value,
           epd->pairs.count);
    pw_table table = {0};
    pw_table_column(&table, "EPD", PW_ALIGN_RIGHT);
    pw_table_column(&table, "Worst pairs", PW_ALIGN_LEFT);
    for (size_t i = 0; i < epd->pairs.count && i < PAIRS_SHOWN; i++) {
        const pw_epd_pair *pair = &epd->pairs.items[i];
        pw_table_cell(&table, "%.2f", pair->epd);
        pw_table_cell(&table, "%s and %s", events->items[pair->first].name,
                      events->items[pair->second].name);
    }
    pw_table_print(&table, stdout);
    pw_table_free(&table);
    if (epd->pairs_without_reference)
        printf("%zu pairs are left out, since fewer than two references counted them together.\n",
               epd->pairs_without_reference);
}

void pw_count_print_result(const pw_session *session, const pw_epd *epd, bool json)
{
    pw_derived_list derived = pw_derive(session->options.events, &session->profile);
    if (json) {
        write_result(session, &derived, epd);
    } else {
        print_totals(session, &derived);
        if (session->profile.instances.count > 0)
            print_types(session);
        if (epd) {
            putchar('\n');
            print_epd(session->options.events, epd);
        }
    }
    pw_array_free(&derived);
}

void pw_count_print_dry_run(const pw_session *session, bool json)
{
    if (json) {
        pw_json writer = {.file = stdout};
        pw_json_begin_object(&writer, NULL);
        pw_json_integer(&writer, "runs", (int64_t)session->plan.count);
        write_plan(&writer, session);
        pw_json_end_object(&writer);
        pw_json_finish(&writer);
        return;
    }
    PW_EACH (run, &session->plan) {
        printf("run %td:", run - session->plan.items + 1);
        PW_EACH (event, &run->events)
            printf(" %s", session->options.events->items[*event].name);
        putchar('\n');
    }
}

void pw_count_print_epd(const pw_event_list *events, const pw_epd *epd, bool json)
{
    if (!json) {
        print_epd(events, epd);
        return;
    }
    pw_json writer = {.file = stdout};
    pw_json_begin_object(&writer, NULL);
    write_epd(&writer, events, epd);
    pw_json_end_object(&writer);
    pw_json_finish(&writer);
}
