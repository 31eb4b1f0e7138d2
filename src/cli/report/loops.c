/* The view of a report by loop. */
#include <inttypes.h>

#include "base/text/strings.h"
#include "cli/report/report.h"
#include "run/analysis/short_name.h"
#include "run/store/namesakes.h"

enum {
    FIGURES_WIDTH = 42,
    LINES_AND_LIMIT_WIDTH = 15, /* beyond that */
    NARROWEST_FILE = 12,
    MOST_DIAGNOSES = 8,
};

static const double LEAST_DIAGNOSED_SHARE = 0.03;

bool pw_report_loop_profile(const pw_report *report, pw_loop_profile *profile, pw_error *error)
{
    pw_loop_question question = {report->metrics[0], report->context_values[0], report->function};
    if (!pw_loop_profile_make(report->run, &question, profile, error))
        return false;
    PW_EACH (caveat, &profile->caveats)
        pw_warn("%s", *caveat);
    if (report->json)
        pw_loop_profile_write_keys(profile, report->json);
    else if (!profile->listings.count)
        puts("The run has no machine code to show.");
    return true;
}

bool pw_report_shows_listing(const pw_report *report, const pw_listing *listing)
{
    return !report->function || pw_listing_has_function(listing, report->function) ||
           (listing->function &&
            pw_function_is_called(pw_run_function(report->run, listing->function),
                                  report->function));
}

/* A long name gives way to the line numbers that follow it, unless `width` is 0. */
static void add_file_name(pw_buffer *text, const char *name, size_t width)
{
    size_t used = width + text->size + LINES_AND_LIMIT_WIDTH;
    size_t room = PW_MAX(pw_terminal_width(stdout), used + NARROWEST_FILE) - used;
    if (width && pw_text_width(name) > room)
        pw_buffer_printf(text, "%.*s…", (int)pw_text_prefix_size(name, room - 1), name);
    else
        pw_buffer_add_text(text, name);
}

/* "solve.c:12-15 in solve", with the name shortened so that the whole takes `width`. */
static void add_loop_name(pw_buffer *text, const pw_loop *loop, size_t width)
{
    if (loop->file) {
        add_file_name(text, pw_base_name(loop->file), width);
        pw_buffer_printf(text, ":%u", loop->line);
    } else {
        pw_buffer_printf(text, "0x%" PRIx64, loop->address);
    }
    if (loop->last_line > loop->line)
        pw_buffer_printf(text, "-%u", loop->last_line);
    if (loop->parent && pw_equal(loop->parent->function, loop->function) && width)
        return;
    pw_buffer_add_text(text, " in ");
    pw_add_short_name(text, loop->function, pw_report_name_width(width + text->size));
}

static void add_loop_row(const pw_report *report, pw_table *table, const pw_loop *loop,
                         double whole)
{
    pw_buffer name = {0};
    pw_buffer_printf(&name, "%*s", 2 * (int)pw_loop_depth(loop), "");
    add_loop_name(&name, loop, FIGURES_WIDTH);
    pw_report_add_value(report, table, loop->total, whole);
    pw_report_add_share(table, loop->self, whole);
    pw_table_text(table, loop->trips ? pw_format_count(loop->trips).text : "");
    pw_table_text(table, pw_buffer_text(&name));
    pw_table_text(table, loop->verdict.limit ? loop->verdict.limit : "");
    pw_buffer_free(&name);
}

static void print_diagnosis(const pw_loop *loop, double whole)
{
    pw_buffer name = {0};
    add_loop_name(&name, loop, 0);
    pw_buffer_printf(&name, " (%s)", pw_format_share(loop->self / whole).text);
    char *diagnosis = pw_loop_diagnosis(loop);
    putchar('\n');
    pw_print_wrapped(stdout, "", pw_buffer_text(&name));
    pw_print_wrapped(stdout, "  ", diagnosis);
    free(diagnosis);
    pw_buffer_free(&name);
}

static int largest_self_first(const void *left, const void *right)
{
    const pw_loop *a = *(const pw_loop *const *)left;
    const pw_loop *b = *(const pw_loop *const *)right;
    return a->self != b->self ? PW_COMPARE(b->self, a->self) : PW_COMPARE(b->total, a->total);
}

static void print_loops(const pw_report *report, pw_loop_list *loops, double whole)
{
    pw_table table = {0};
    pw_table_column(&table, "total", PW_ALIGN_RIGHT);
    pw_table_column(&table, "share", PW_ALIGN_RIGHT);
    pw_table_column(&table, "self", PW_ALIGN_RIGHT);
    pw_table_column(&table, "trips", PW_ALIGN_RIGHT);
    pw_table_column(&table, "loop", PW_ALIGN_SHRINK);
    pw_table_column(&table, "limit", PW_ALIGN_LEFT);
    size_t shown = 0;
    PW_EACH (loop, loops) {
        if ((*loop)->total < report->least_share * whole ||
            (report->most_rows && shown == report->most_rows))
            continue;
        add_loop_row(report, &table, *loop, whole);
        shown++;
    }
    if (shown)
        pw_table_print(&table, stdout);
    pw_table_free(&table);
    pw_report_print_omitted(loops->count - shown);
    pw_array_sort(loops, largest_self_first);
    for (size_t i = 0; i < loops->count && (!report->most_rows || i < MOST_DIAGNOSES); i++)
        if (loops->items[i]->machine.is_known &&
            loops->items[i]->self >= LEAST_DIAGNOSED_SHARE * whole)
            print_diagnosis(loops->items[i], whole);
}

static void write_loops(pw_json *json, pw_loop_list *loops)
{
    pw_array_sort(loops, largest_self_first);
    pw_json_begin_array(json, "rows");
    PW_EACH (loop, loops) {
        pw_json_begin_object(json, NULL);
        pw_loop_write_keys(*loop, json);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
}

bool pw_report_loops(const pw_report *report, pw_error *error)
{
    pw_loop_profile profile = {0};
    bool is_made = pw_report_loop_profile(report, &profile, error);
    pw_loop_list loops = is_made ? pw_loops_in_order(&profile, 0) : (pw_loop_list){0};
    size_t kept = 0;
    PW_EACH (loop, &loops)
        if (pw_report_shows_listing(report, (*loop)->listing))
            loops.items[kept++] = *loop;
    loops.count = kept;
    if (is_made && report->json)
        write_loops(report->json, &loops);
    else if (loops.count)
        print_loops(report, &loops, profile.whole);
    else if (is_made && profile.listings.count)
        puts("No samples fell in a loop.");
    pw_array_free(&loops);
    pw_loop_profile_free(&profile);
    return is_made;
}
