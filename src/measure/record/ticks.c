/* Interpolates between readings of the two clocks. */
#include "measure/record/ticks.h"

#include <string.h>

#include "base/containers/search.h"
#include "base/memory.h"
#include "base/system/clock.h"
#include "base/system/system_files.h"
#include "base/text/strings.h"
#include "inject/agent/api.h"

enum {
    READING_ATTEMPTS = 8
};

bool pw_ticks_are_cycles(void)
{
    /* The kernel offers the counter as a clock only once it has checked it. */
    char *clocks =
        pw_system_text("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    bool is_offered = false;
    for (char *rest = clocks, *name; (name = strsep(&rest, " "));)
        is_offered |= pw_equal(name, "tsc");
    free(clocks);
    return is_offered;
}

typedef struct reading {
    uint64_t ticks;
    uint64_t clock_ns;
} reading;

/* Of several readings at one moment, the one that was least interrupted. */
static reading read_together(clockid_t clock, bool ticks_are_cycles)
{
    const pw_agent_api ticks = {.ticks_are_cycles = ticks_are_cycles};
    reading best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < READING_ATTEMPTS; i++) {
        uint64_t before = pw_agent_ticks(&ticks);
        uint64_t now_ns = (uint64_t)pw_clock_ns(clock);
        uint64_t width = pw_agent_ticks(&ticks) - before;
        if (width <= narrowest) {
            narrowest = width;
            best = (reading){before + width / 2, now_ns};
        }
    }
    return best;
}

pw_tick_anchor pw_tick_anchor_now(bool ticks_are_cycles)
{
    reading now = read_together(CLOCK_MONOTONIC, ticks_are_cycles);
    return (pw_tick_anchor){ticks_are_cycles ? now.ticks : now.clock_ns, now.clock_ns};
}

int64_t pw_unix_offset_ns(void)
{
    reading now = read_together(CLOCK_REALTIME, false);
    return (int64_t)(now.clock_ns - now.ticks);
}

void pw_tick_scale_add(pw_tick_scale *scale, pw_tick_anchor anchor)
{
    if (scale->count > 0 && anchor.ticks <= scale->anchors[scale->count - 1].ticks)
        return;
    if (scale->count == PW_TICK_ANCHORS) {
        scale->count = 0;
        for (size_t i = 0; i < PW_TICK_ANCHORS; i += i < PW_TICK_ANCHORS / 2 ? 2 : 1)
            scale->anchors[scale->count++] = scale->anchors[i];
        scale->ns_per_tick = 0;
        scale->interval = 0;
    }
    scale->anchors[scale->count++] = anchor;
}

static void choose_interval(pw_tick_scale *scale, uint64_t ticks)
{
    scale->interval = PW_COUNT_LEADING(i, scale->count - 2, scale->anchors[i + 1].ticks <= ticks);
    const pw_tick_anchor *from = &scale->anchors[scale->interval];
    scale->ns_per_tick =
        (double)(from[1].monotonic_ns - from->monotonic_ns) / (double)(from[1].ticks - from->ticks);
}

uint64_t pw_tick_scale_convert(pw_tick_scale *scale, uint64_t ticks)
{
    if (scale->count < 2)
        return scale->anchors[0].monotonic_ns;
    const pw_tick_anchor *from = &scale->anchors[scale->interval];
    if (scale->ns_per_tick == 0 || ticks < from->ticks || ticks >= from[1].ticks) {
        choose_interval(scale, ticks);
        from = &scale->anchors[scale->interval];
    }
    /* The bound keeps a wild stamp from overflowing. */
    double offset_ns = (double)(int64_t)(ticks - from->ticks) * scale->ns_per_tick;
    return from->monotonic_ns + (uint64_t)(int64_t)PW_MAX(PW_MIN(offset_ns, 1e18), -1e18);
}
