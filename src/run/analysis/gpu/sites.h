/* Call paths that mean the same in every rank and every step, and what each one does.
 *
 * A run's own contexts will not do: each rank numbers them itself, and PyTorch puts the step's
 * number and memory addresses into names. */
#pragma once

#include "base/containers/intern.h"
#include "base/containers/map.h"
#include "perfwright/run.h"

#define PW_GLOO_LOOP "c10d::ProcessGroupGloo::runLoop"
/* The operator on which PyTorch's profiler describes a collective. */
#define PW_COLLECTIVE_RECORD "record_param_comms"

typedef enum pw_site_role {
    PW_SITE_PLAIN,
    PW_SITE_STEP,            /* marks a training step */
    PW_SITE_OPTIMIZER,       /* ends one */
    PW_SITE_OPERATOR,        /* computes, and waits for no other thread */
    PW_SITE_RUNTIME_CALL,    /* to CUDA or HIP, which may block */
    PW_SITE_SYNCHRONIZATION, /* one that always waits for the GPU */
    PW_SITE_ISSUE,           /* asks for a collective */
    PW_SITE_LABEL,           /* names and sizes the collective that is launched inside it */
    PW_SITE_HOST_COLLECTIVE, /* runs on a CPU thread */
    PW_SITE_KERNEL,
    PW_SITE_COLLECTIVE_KERNEL,
    PW_SITE_COPY,
    PW_SITE_STREAM_WAIT, /* is listed as a kernel, but leaves the device idle */
} pw_site_role;

typedef struct pw_site {
    uint32_t parent; /* which has a lower number; site 0 is the empty path */
    uint32_t name_number;
    const char *name;
    const char *label; /* the name to show, as in pw_function */
    const char *file;  /* NULL if unknown */
    uint32_t line;
    pw_site_role role;
    bool is_users; /* code or a label that the user wrote, and not a library */
} pw_site;

/* A zeroed one is empty and ready. A frame that has a line makes two sites: its function, and
 * beneath that the line. */
typedef struct pw_sites {
    PW_ARRAY(pw_site) list;
    pw_intern_table texts;
    pw_intern_table descriptions;
    PW_ARRAY(const char *) labels; /* by description, as they can differ between ranks */
    pw_map by_parent_and_description;
} pw_sites;

/* Of a collective's kind: whether it is a send or a receive. */
bool pw_is_message(const char *kind);
bool pw_is_collective_kernel(const char *name);
pw_site_role pw_role_of(const pw_function *function);
/* Whether a frame is in a source file of the user's. */
bool pw_is_users_frame(const pw_function *function, const char *file);

/* The site of each of the run's contexts, for the caller to free. */
uint32_t *pw_sites_add_run(pw_sites *sites, const pw_run *run);
/* The innermost of the site and its callers that is the user's; 0 if none is. */
uint32_t pw_users_site(const pw_sites *sites, uint32_t site);
/* The site, or 0 for a step, whose own time is that of whatever the trace does not show. */
uint32_t pw_named_site(const pw_sites *sites, uint32_t site);
bool pw_site_is_within(const pw_sites *sites, uint32_t site, uint32_t outer);
void pw_sites_free(pw_sites *sites);
