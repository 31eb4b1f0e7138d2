/* Chooses the event, its period and the sampler. */
#include "record/plan.h"

#include <time.h>

#include "base/memory.h"
#include "record/capabilities.h"
#include "record/procfs.h"
#include "record/ticks.h"

#define SECOND_NS INT64_C(1000000000)

bool pw_plan_sampling(pw_sampling_plan *plan, const pw_record_options *options, const char *program,
                      pw_error *error)
{
    *plan =
        (pw_sampling_plan){.event = pw_clock_event((uint64_t)(SECOND_NS / options->frequency_hz)),
                           .agent_sampler = PW_SAMPLER_PERF,
                           .wall = options->wall,
                           .ticks_are_cycles = pw_ticks_are_cycles(),
                           .window_end_ns = UINT64_MAX};
    if (options->event)
        return pw_fail(error, PW_ERROR_UNSUPPORTED, "this build cannot name perf events");
    plan->timer_period_ns = PW_MAX(plan->event.period, pw_kernel_tick_ns());
    if (options->sampler == PW_CHOOSE_OUTSIDE || !program)
        plan->agent_sampler = PW_SAMPLER_NONE;
    if (options->sampler == PW_CHOOSE_TIMER) {
        plan->agent_sampler = PW_SAMPLER_TIMER;
    } else {
        plan->perf_refusal = pw_perf_refusal(&plan->event, false);
        if (plan->perf_refusal != 0 && (options->sampler != PW_CHOOSE_AUTOMATICALLY || !program))
            return pw_fail_perf_refused(error, plan->perf_refusal);
        if (plan->perf_refusal != 0)
            plan->agent_sampler = PW_SAMPLER_TIMER;
    }
    plan->starts_outside =
        plan->agent_sampler == PW_SAMPLER_NONE || pw_needs_outside_sampling(program);
    return true;
}
