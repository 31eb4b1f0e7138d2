/* The questions that the page may ask. web/src/answers.ts describes the answers. */
#pragma once

#include "server/request.h"

/* A name, and whether it changes the run's file. Each is /api/NAME and pw_answer_NAME. */
#define PW_ROUTES(X)                                                                               \
    X(run, false)                                                                                  \
    X(metrics, false)                                                                              \
    X(findings, false)                                                                             \
    X(runs, false)                                                                                 \
    X(result, false)                                                                               \
    X(slices, false)                                                                               \
    X(timeline, false)                                                                             \
    X(highlights, false)                                                                           \
    X(arrows, false)                                                                               \
    X(event, false)                                                                                \
    X(search, false)                                                                               \
    X(neighbours, false)                                                                           \
    X(statistics, false)                                                                           \
    X(tasks, false)                                                                                \
    X(flame, false)                                                                                \
    X(children, false)                                                                             \
    X(functions, false)                                                                            \
    X(source, false)                                                                               \
    X(variables, false)                                                                            \
    X(derived, false)                                                                              \
    X(save_derived, true)

/* Each adds members to the answer's object, or fills the request's error. */
#define PW_DECLARE_ANSWER(name, changes_run) bool pw_answer_##name(pw_request *request);
PW_ROUTES(PW_DECLARE_ANSWER)

typedef struct pw_route {
    const char *path;
    bool changes_run;
    bool (*answer)(pw_request *request);
} pw_route;

const pw_route *pw_route_find(const char *path);

/* Leaves the answer, or an object with an "error", in the request's buffer for the caller to take.
 */
bool pw_route_answer(const pw_route *route, pw_request *request);
