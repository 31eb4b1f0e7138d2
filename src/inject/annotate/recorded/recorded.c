/* The annotation tool under `record`: each note goes onto the thread's ring, stamped with the
 * time-stamp counter. */
#include <stdlib.h>

#include "inject/agent/api.h"
#include "inject/annotate/listener.h"

static const pw_agent_api *agent;

/* The wait gets a note of its own, so that it is not taken for the program's work. */
static __attribute__((noinline)) pw_note *reserve_after_wait(uint32_t size)
{
    uint64_t start = pw_agent_ticks(agent);
    pw_note *wait = agent->reserve(PW_FAMILY_ANNOTATIONS, size);
    if (!wait)
        return NULL;
    *wait = (pw_note){.kind = PW_NOTE_WAIT,
                      .pause_phase = listener_pause_phase,
                      .time = pw_agent_ticks(agent),
                      .integer = (int64_t)start};
    agent->commit();
    return agent->reserve(PW_FAMILY_ANNOTATIONS, size);
}

static inline pw_note *listener_reserve(pw_note_kind kind, size_t characters, size_t *count_total)
{
    (void)kind;
    *count_total = 0;
    uint32_t size = (uint32_t)pw_note_size(0, characters);
    pw_note *note = agent->try_reserve(PW_FAMILY_ANNOTATIONS, size);
    return note ? note : reserve_after_wait(size);
}

static inline void listener_commit(pw_note *note)
{
    /* A region's own metadata needs no time, which is a third of a note's cost. */
    note->time = note->kind & PW_NOTE_OF_REGION ? 0 : pw_agent_ticks(agent);
    agent->commit();
}

static void listener_set_paused(bool paused)
{
    if (paused)
        agent->pause();
    else
        agent->resume();
}

const pw_annotate_tool *pw_annotate_tool_start(void)
{
    if (!agent && getenv(PW_ANNOTATE_PAUSED_VARIABLE))
        listener_pause_phase = 1;
    agent = pw_agent_find();
    return agent ? &listener_table : NULL;
}
