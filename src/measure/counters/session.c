/* The order of work in `count`: plan, run, check that the runs agree, fuse. */
#include "measure/counters/session.h"

#include <math.h>

#include "base/system/interrupts.h"
#include "base/system/relay.h"
#include "base/text/format.h"
#include "measure/counters/collect/group.h"

/* The share of an event's counts by which runs may differ without a warning. */
static const double DIVERGENCE_LIMIT = 0.1;
/* The share of instances that may lack a partner without one. */
static const double UNPAIRED_LIMIT = 0.01;

/* Beyond this many, relating every event to every other costs more than a run. */
enum {
    RELATED_EVENT_LIMIT = 100
};

PW_PRINTF(2) static void warn(pw_session *session, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pw_array_push(&session->warnings, pw_vformat(format, arguments));
    va_end(arguments);
    pw_warn("%s", pw_array_last(&session->warnings));
}

static pw_planner planner_of(const pw_session *session)
{
    return (pw_planner){session->options.events, pw_group_fits, &session->relations,
                        session->options.link_count};
}

static void show_plan(pw_session *session, const pw_plan *plan, pw_plan_stage stage)
{
    bool several = plan->count > 1 || stage == PW_STAGE_SURVEY;
    if (several && !session->repeats_input && session->options.method != PW_MERGE_MULTIPLEX) {
        session->repeats_input = true;
        pw_input_open(&session->input);
    }
    if (session->options.show_plan)
        session->options.show_plan(session, plan, stage);
}

static void note_status(pw_session *session, const pw_collect_result *result)
{
    if (session->runs > 1 && result->status != session->status && !pw_interruption())
        warn(session,
             "run %zu ended with status %d, and an earlier one with %d: the program does not "
             "behave the same each time, so its counts may not belong together",
             session->runs, result->status, session->status);
    if (session->status == 0) {
        session->status = result->status;
        session->signal = result->signal;
    }
}

static bool run_once(pw_session *session, const pw_event_set *set, const pw_plan *turns,
                     pw_profile *profile, pw_error *error)
{
    *profile = (pw_profile){0};
    if (!pw_input_check(&session->input, error))
        return false;
    if (session->runs == 0)
        pw_relay_take_signals(&session->signals);
    int input = session->repeats_input ? pw_input_begin_run(&session->input) : 0;
    pw_collect_options options = {
        .launch = {.arguments = session->options.command,
                   .descriptors = {input, session->options.output},
                   .signals = &session->signals},
        .events = session->options.events,
        .set = set,
        .turns = turns,
        .names = session->options.whole_program ? NULL : &session->names,
        .tasks = true,
        .replace_libgomp = session->options.replace_libgomp,
        .warn = session->runs == 0,
    };
    pw_collect_result result;
    bool collected = pw_collect(&options, &result, error);
    pw_input_end_run(&session->input);
    *profile = result.profile;
    if (!collected || !pw_input_check(&session->input, error))
        return false;
    session->runs++;
    note_status(session, &result);
    if (session->options.run_ended)
        session->options.run_ended(session, profile);
    return true;
}

void pw_session_learn(pw_session *session, const pw_profile *run)
{
    pw_event_set events = {0};
    for (size_t event = 0; event < run->columns.count; event++)
        if (run->columns.items[event].total > 0 && events.count < RELATED_EVENT_LIMIT)
            pw_array_push(&events, event);
    pw_relations_learn(&session->relations, run, &events);
    pw_array_free(&events);
}

bool pw_session_survey(pw_session *session, size_t repeats,
                       bool (*take)(pw_session *session, const pw_profile *run, pw_error *error),
                       pw_error *error)
{
    pw_planner planner = planner_of(session);
    pw_plan plan = {0};
    pw_plan_pairs(&planner, &plan);
    show_plan(session, &plan, PW_STAGE_SURVEY);
    bool going = true;
    for (size_t i = 0; going && i < repeats * plan.count && !pw_interruption(); i++) {
        pw_profile run;
        going = run_once(session, &plan.items[i % plan.count].events, NULL, &run, error);
        if (going && !pw_interruption() && run.instances.count == 0)
            going = pw_fail(error, PW_ERROR_USAGE,
                            "%s has no regions or tasks, so there is nothing to relate or score",
                            session->options.command[0]);
        if (going && !pw_interruption())
            going = take(session, &run, error);
        pw_profile_free(&run);
    }
    pw_plan_free(&plan);
    return going;
}

static bool learn_from_survey(pw_session *session, const pw_profile *run, pw_error *error)
{
    (void)error;
    pw_session_learn(session, run);
    return true;
}

static double difference_in(const pw_profile *fused, const pw_profile *run, size_t event)
{
    if (fused->instances.count > 0)
        return pw_divergence(fused, run, event);
    double a = fused->columns.items[event].total;
    double b = run->columns.items[event].total;
    return fabs(a - b) > 10 ? fabs(a - b) / fmax(a, b) : 0;
}

/* Every event that both counted is evidence, be it a link or one that takes no counter. */
static void check_agreement(pw_session *session, const pw_profile *run)
{
    const pw_event_list *events = session->options.events;
    size_t worst = 0;
    double largest = 0;
    for (size_t event = 0; event < events->count; event++) {
        if (!run->columns.items[event].counted || !session->profile.columns.items[event].counted ||
            pw_event_is_noisy(&events->items[event]))
            continue;
        double difference = difference_in(&session->profile, run, event);
        if (difference > largest) {
            largest = difference;
            worst = event;
        }
    }
    if (largest > DIVERGENCE_LIMIT)
        warn(session,
             "run %zu behaved too differently from the earlier ones to merge well: '%s' differs "
             "by %s (totals %s and %s); give every run the same input, threads and seed",
             session->runs, events->items[worst].name, pw_format_share(largest).text,
             pw_format_count(session->profile.columns.items[worst].total).text,
             pw_format_count(run->columns.items[worst].total).text);
}

static void merge(pw_session *session, const pw_profile *run, const pw_event_set *links)
{
    check_agreement(session, run);
    pw_event_set none = {0};
    bool by_behavior = session->options.method == PW_MERGE_BEHAVIOR;
    pw_fuse_outcome outcome = pw_fuse(&session->profile, run, by_behavior ? links : &none);
    size_t count = session->profile.instances.count;
    if ((double)(outcome.borrowed + outcome.dropped) > UNPAIRED_LIMIT * (double)count)
        warn(session,
             "run %zu did not have the same regions and tasks as the first: %zu of %zu instances "
             "have the counts of a similar one, or 0 if there is none, and %zu of its own are "
             "left out",
             session->runs, outcome.borrowed, count, outcome.dropped);
}

/* With one instance of each type there is only one way to pair them. */
static bool needs_links(const pw_profile *profile)
{
    for (pw_range type = {0}; pw_profile_next_type(profile, &type);)
        if (pw_range_size(type) > 1)
            return true;
    return false;
}

/* A counter that a run would leave idle repeats an event, to show whether the runs agree. */
static void use_spare_counters(const pw_planner *planner, pw_plan *plan)
{
    for (size_t i = 1; i < plan->count; i++) {
        PW_EACH (event, &plan->items[0].events) {
            if (planner->events->items[*event].unlimited)
                continue;
            if (pw_plan_try_add(planner, &plan->items[i].events, *event))
                pw_array_push(&plan->items[i].links, *event);
            break;
        }
    }
}

static bool count_multiplexed(pw_session *session, pw_error *error)
{
    pw_event_set all = {0};
    for (size_t event = 0; event < session->options.events->count; event++)
        pw_array_push(&all, event);
    show_plan(session, &session->plan, PW_STAGE_FIRST);
    bool counted = run_once(session, &all, &session->plan, &session->profile, error);
    if (counted && session->plan.count > 1)
        warn(session, "%zu groups were multiplexed, so their counts are estimates",
             session->plan.count);
    pw_array_free(&all);
    return counted;
}

static bool count_later_runs(pw_session *session, pw_error *error)
{
    bool going = true;
    for (size_t i = 1; going && i < session->plan.count && !pw_interruption(); i++) {
        pw_profile run;
        going = run_once(session, &session->plan.items[i].events, NULL, &run, error);
        if (going && !pw_interruption())
            merge(session, &run, &session->plan.items[i].links);
        pw_profile_free(&run);
    }
    return going;
}

bool pw_session_count(pw_session *session, pw_error *error)
{
    pw_planner planner = planner_of(session);
    pw_plan *plan = &session->plan;
    if (!pw_plan_fewest(&planner, plan, error))
        return false;
    if (session->options.method == PW_MERGE_MULTIPLEX)
        return count_multiplexed(session, error);
    bool may_link = plan->count > 1 && session->options.method == PW_MERGE_BEHAVIOR;
    if (may_link && session->options.survey &&
        !pw_session_survey(session, 1, learn_from_survey, error))
        return false;
    if (pw_interruption())
        return true;
    bool linked = may_link && session->relations.pairs.count > 0;
    if (linked) {
        pw_plan_truncate(plan, 0);
        pw_plan_linked(&planner, plan);
    } else {
        use_spare_counters(&planner, plan);
    }
    show_plan(session, plan, PW_STAGE_FIRST);
    if (!run_once(session, &plan->items[0].events, NULL, &session->profile, error))
        return false;
    if (may_link && !linked && needs_links(&session->profile) && !pw_interruption()) {
        pw_session_learn(session, &session->profile);
        pw_plan_truncate(plan, 1);
        pw_plan_linked(&planner, plan);
        show_plan(session, plan, PW_STAGE_REVISED);
    }
    return count_later_runs(session, error);
}

void pw_session_free(pw_session *session)
{
    if (session->repeats_input)
        pw_input_close(&session->input);
    pw_names_free(&session->names);
    pw_relations_free(&session->relations);
    pw_plan_free(&session->plan);
    pw_profile_free(&session->profile);
    pw_path_list_free(&session->warnings);
}
