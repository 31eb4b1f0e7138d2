/* What stands on the stack of each context. A context takes it over from its parent, so reading all
 * the waits of a run takes linear time however deep their stacks are. */
#pragma once

#include "run/analysis/waits/waits.h"

/* Contexts at or above one context, or 0 where there is none. */
typedef struct pw_landmarks {
    pw_id mpi_call;   /* the outermost; all the others are the innermost */
    pw_id waited_for; /* these two are the markers of markers.h */
    pw_id meanwhile;
    pw_id python;
    /* These two are below `waited_for`, since what is above it is another thread's stack. */
    pw_id code;
    pw_id own_code;
} pw_landmarks;

/* Works out only what it is asked. */
typedef struct pw_stack_guide pw_stack_guide;

pw_stack_guide *pw_stack_guide_create(const pw_run *run);
void pw_stack_guide_destroy(pw_stack_guide *guide);

const pw_run *pw_stack_guide_run(const pw_stack_guide *guide);
pw_landmarks pw_landmarks_of(pw_stack_guide *guide, pw_id context);

/* Where a context is in the innermost function of the program's own code. If it has none, this is
 * its innermost function of any code. The strings belong to the run. */
pw_wait_place pw_wait_place_of(pw_stack_guide *guide, pw_id context);

/* Adds "main;flush;write", with only the program's own functions if `only_own`. A very deep stack
 * loses its outer part. */
void pw_add_stack_text(pw_buffer *text, pw_stack_guide *guide, pw_id context, bool only_own);
