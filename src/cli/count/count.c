/* `perfwright count`: counts any number of events in a program. */
#include <signal.h>
#include <unistd.h>

#include "base/system/interrupts.h"
#include "base/system/process.h"
#include "base/text/strings.h"
#include "cli/command.h"
#include "cli/count/print.h"
#include "measure/counters/collect/group.h"
#include "measure/counters/fusion/cluster.h"
#include "measure/counters/save.h"
#include "measure/task_launch/gomp.h"
#include "run/provenance/provenance.h"
#include "run/symbols/task_site.h"

/* What a shell returns for a command that is missing, or that cannot be run. */
enum {
    EXIT_NOT_FOUND = 127,
    EXIT_CANNOT_RUN = 126
};

typedef struct counting {
    const pw_arguments *arguments;
    pw_event_list events;
    pw_profile_list references;
    pw_session session;
    pw_writer *writer;
} counting;

static const char *merge_name(const pw_arguments *arguments)
{
    return pw_option_text(arguments, "merge", "behavior");
}

static pw_writer *create_run(const counting *state, const char *path, pw_error *error)
{
    pw_writer *writer = pw_writer_create(
        &(pw_writer_options){.path = path,
                             .origin = "count",
                             .measurement = true,
                             .replace = pw_option_given(state->arguments, "force")},
        error);
    if (writer) {
        pw_provenance_gather(writer, state->session.options.command);
        const char *assignment = NULL;
        for (size_t i = 0; (assignment = pw_option_at(state->arguments, "meta", i)); i++)
            pw_metadata_add(writer, assignment, NULL);
    }
    return writer;
}

static bool read_events(counting *state, pw_error *error)
{
    const pw_arguments *arguments = state->arguments;
    const char *text = NULL;
    for (size_t i = 0; (text = pw_option_at(arguments, "meta", i)); i++)
        if (!pw_metadata_add(NULL, text, error))
            return false;
    for (size_t i = 0; (text = pw_option_at(arguments, "event", i)); i++)
        if (!pw_events_parse(&state->events, text, error))
            return false;
    if (!pw_option_given(arguments, "event")) {
        pw_events_parse(&state->events, "task-clock,page-faults,context-switches,ipc,branch", NULL);
        PW_EACH (event, &state->events)
            event->optional = true;
    }
    return pw_events_check(&state->events, error);
}

static bool read_references(counting *state, pw_error *error)
{
    const char *path = NULL;
    for (size_t i = 0; (path = pw_option_at(state->arguments, "references", i)); i++)
        if (!pw_profiles_load(path, &state->events, &state->session.names, &state->references,
                              error))
            return false;
    return true;
}

/* So that what has been counted outlives us, should we be killed before the last run. */
static void keep_totals(const pw_session *session, const pw_profile *run)
{
    const counting *state = session->options.context;
    if (state->writer) {
        pw_profile_save_totals(state->writer, &state->events, session->runs, run);
        pw_writer_flush(state->writer, NULL);
    }
}

static bool save_reference(pw_session *session, const pw_profile *run, pw_error *error)
{
    const counting *state = session->options.context;
    char *path = pw_format("%s/reference-%03zu.pwr",
                           pw_option_required(state->arguments, "make-references"), session->runs);
    pw_writer *writer = create_run(state, path, error);
    free(path);
    if (!writer)
        return false;
    pw_profile_save(writer, &state->events, &session->names, run);
    return pw_writer_finish(writer, error);
}

/* Where one run counts everything, an interruption is the program's alone to answer. */
static int exit_status(const pw_session *session)
{
    bool is_one_run = session->plan.count == 1 || session->options.method == PW_MERGE_MULTIPLEX;
    bool is_cut_short = pw_interruption() && !(is_one_run && session->runs == 1);
    return is_cut_short && !session->status ? 128 + pw_interruption() : session->status;
}

static int make_references(counting *state)
{
    const char *folder = pw_option_required(state->arguments, "make-references");
    size_t repeats = (size_t)pw_option_integer(state->arguments, "repeats", 3, 1, 100);
    pw_error error;
    if (!pw_make_folders(folder, &error) ||
        !pw_session_survey(&state->session, repeats, save_reference, &error)) {
        rmdir(folder);
        return pw_report_failure(&error);
    }
    pw_notice("wrote %zu reference runs to %s", state->session.runs, folder);
    return exit_status(&state->session);
}

static bool finish_run(counting *state, const char *failure, pw_error *error)
{
    const pw_session *session = &state->session;
    pw_writer *writer = state->writer;
    pw_profile_save(writer, &state->events, &session->names, &session->profile);
    pw_writer_provenance(writer, "count.runs", pw_integer((int64_t)session->runs));
    pw_writer_provenance(writer, "count.merge", pw_text_value(merge_name(state->arguments)));
    pw_writer_provenance(writer, PW_PROVENANCE_EXIT_STATUS, pw_integer(session->status));
    PW_EACH (warning, &session->warnings)
        pw_writer_note(writer, "%s", *warning);
    if (failure || pw_interruption()) {
        pw_writer_mark_incomplete(writer, failure ? failure : "counting was interrupted");
    } else if (session->signal) {
        char *reason = pw_format("the program was killed by signal %d (%s)", session->signal,
                                 strsignal(session->signal));
        pw_writer_mark_incomplete(writer, reason);
        free(reason);
    }
    return pw_writer_finish(writer, error);
}

static void print_result(const counting *state)
{
    pw_epd epd = {0};
    pw_error error;
    bool scored = state->references.count > 0 &&
                  pw_epd_score(&state->session.profile, &state->references, &epd, &error);
    if (state->references.count > 0 && !scored)
        pw_warn("%s", error.message);
    pw_count_print_result(&state->session, scored ? &epd : NULL,
                          pw_option_given(state->arguments, "json"));
    pw_array_free(&epd.pairs);
}

static int count_program(counting *state)
{
    pw_session *session = &state->session;
    const char *path = pw_option_text(state->arguments, "output", NULL);
    pw_error error;
    if (!read_references(state, &error) ||
        (path && !(state->writer = create_run(state, path, &error))))
        return pw_report_failure(&error);
    PW_EACH (reference, &state->references)
        pw_session_learn(session, reference);
    bool counted = pw_session_count(session, &error);
    int status = counted ? exit_status(session) : pw_report_failure(&error);
    if (session->runs == 0) {
        pw_writer_discard(state->writer);
        return status;
    }
    if (session->signal && !pw_interruption())
        pw_warn("the program was killed by signal %d (%s)", session->signal,
                strsignal(session->signal));
    print_result(state);
    pw_error saving;
    if (path && !finish_run(state, counted ? NULL : error.message, &saving))
        return pw_report_failure(&saving);
    if (path)
        pw_notice("wrote %s", path);
    return status;
}

static int score_run(counting *state)
{
    pw_option_required(state->arguments, "references");
    pw_profile *profile = &state->session.profile;
    pw_epd epd = {0};
    pw_error error;
    if (!pw_profile_load(pw_option_required(state->arguments, "epd"), &state->events,
                         &state->session.names, profile, &error) ||
        !read_references(state, &error) || !pw_epd_score(profile, &state->references, &epd, &error))
        return pw_report_failure(&error);
    pw_count_print_epd(&state->events, &epd, pw_option_given(state->arguments, "json"));
    pw_array_free(&epd.pairs);
    return PW_EXIT_SUCCESS;
}

static int show_plan_only(counting *state)
{
    pw_planner planner = {&state->events, pw_group_fits};
    pw_error error;
    if (!pw_plan_fewest(&planner, &state->session.plan, &error))
        return pw_report_failure(&error);
    pw_count_print_dry_run(&state->session, pw_option_given(state->arguments, "json"));
    return PW_EXIT_SUCCESS;
}

static int check_program(const char *name)
{
    char *path = pw_find_program(name);
    bool found = path != NULL;
    free(path);
    if (found)
        return PW_EXIT_SUCCESS;
    bool exists = strchr(name, '/') && access(name, F_OK) == 0;
    pw_error error;
    pw_error_set(&error, PW_ERROR_NOT_FOUND, "cannot run %s: %s", name,
                 exists              ? "it is not an executable file"
                 : strchr(name, '/') ? "there is no such file"
                                     : "it is not on PATH; for a program here, start with ./");
    pw_report_failure(&error);
    return exists ? EXIT_CANNOT_RUN : EXIT_NOT_FOUND;
}

static int dispatch(counting *state)
{
    const pw_arguments *arguments = state->arguments;
    bool dry_run = pw_option_given(arguments, "dry-run");
    if (pw_option_given(arguments, "epd"))
        return score_run(state);
    if (arguments->rest_count == 0 && !dry_run)
        pw_usage_error(arguments, "give the command to run after --");
    pw_error error;
    if (!read_events(state, &error))
        return pw_report_failure(&error);
    if (dry_run)
        return show_plan_only(state);
    int status = check_program(arguments->rest[0]);
    if (status != PW_EXIT_SUCCESS)
        return status;
    state->session.options.replace_libgomp =
        pw_option_given(arguments, "tasks") || pw_program_has_gomp_tasks(arguments->rest[0]);
    pw_catch_interrupts();
    return pw_option_given(arguments, "make-references") ? make_references(state)
                                                         : count_program(state);
}

/* An OpenMP task's type arrives as the address of the call that made it. */
static char *name_task(const char *type)
{
    if (!strstr(type, "+0x"))
        return pw_strdup(type);
    pw_task_site site = pw_task_site_find(type, 0, NULL);
    char *name = pw_strdup(site.name);
    pw_task_site_free(&site);
    return name;
}

static int run(const pw_arguments *arguments)
{
    bool json = pw_option_given(arguments, "json");
    if (pw_option_given(arguments, "list")) {
        pw_count_print_list(arguments->rest_count ? arguments->rest[0] : NULL, json);
        return PW_EXIT_SUCCESS;
    }
    const char *merge = merge_name(arguments);
    counting state = {.arguments = arguments, .session.names.name_task = name_task};
    state.session.options = (pw_session_options){
        .command = (const char *const *)arguments->rest,
        .events = &state.events,
        .method = pw_equal(merge, "label")       ? PW_MERGE_LABEL
                  : pw_equal(merge, "multiplex") ? PW_MERGE_MULTIPLEX
                                                 : PW_MERGE_BEHAVIOR,
        .link_count = (size_t)pw_option_integer(arguments, "links", 0, 1, PW_LINK_LIMIT),
        .whole_program = pw_option_given(arguments, "whole-program"),
        .survey = pw_option_given(arguments, "survey"),
        .output = json ? STDERR_FILENO : 0,
        .context = &state,
        .show_plan = pw_count_print_plan,
        .run_ended = keep_totals,
    };
    int status = dispatch(&state);
    pw_session_free(&state.session);
    pw_profile_list_free(&state.references);
    pw_events_free(&state.events);
    return status;
}

static const pw_option options[] = {
    {"event", 'e', "EVENT,...", "what to count, as perf spells it, or ipc, cache, branch, all"},
    {"output", 'o', "RUN", "save the counts, with every region and task, as a run"},
    {"force", 0, NULL, "replace the run if it exists"},
    {"meta", 0, "KEY=VALUE", "add metadata to the run; may be repeated"},
    {"list", 0, NULL, "list what this machine can count; a word after it narrows the list"},
    {"dry-run", 0, NULL, "show the plan for a program with no regions or tasks, and run nothing"},
    {"whole-program", 0, NULL, "leave regions and tasks alone, for fewer runs and no overhead"},
    {"tasks", 0, NULL, "count the OpenMP tasks of a GCC-built program that a script starts"},
    {"merge", 0, "behavior|label|multiplex", "how instances get every event [behavior]"},
    {"links", 0, "N", "link events in each later run, from 1 to 3 [chosen]"},
    {"survey", 0, NULL, "first count every pair of events together, to choose better groups"},
    {"make-references", 0, "FOLDER", "only write runs that count every pair together"},
    {"repeats", 0, "N", "how many times --make-references counts each pair [3]"},
    {"references", 0, "FOLDER", "choose groups by these runs, and score the result against them"},
    {"epd", 0, "RUN", "only score a saved run against --references"},
    PW_JSON_OPTION,
    {0},
};

const pw_command pw_command_count = {
    .name = "count",
    .usage = "[-e EVENT,...] [OPTIONS] -- COMMAND...",
    .description =
        "Counts any number of events with no multiplexing. Where they do not fit the counters at "
        "once, the command is run several times, with the same standard input.\n"
        "Counts are kept for the whole program, and for each annotated region and each task. The "
        "runs are fused, so that every instance has every event.\n"
        "The exit status is the command's. With --json its output goes to standard error.",
    .example = "perfwright count -e task-clock,page-faults -- make\n"
               "perfwright count -e ipc,cache,branch -o counts.pwr -- ./solver\n"
               "perfwright count --list cache",
    .options = options,
    .rest = PW_REST_PROGRAM,
    .run = run,
};
