/* Works out which siblings an OpenMP task must follow, from their `depend` clauses. The runtime's
 * own edges would leave out those that happened to have finished, and so vary from run to run. */
#pragma once

#include "base/containers/array.h"
#include "base/containers/map.h"
#include "runtime/task/tool.h"

typedef PW_ARRAY(pw_task_transfer) pw_transfer_list;
typedef PW_ARRAY(uint64_t) pw_label_list;

/* Tasks that use an address in the same way need no order among themselves, unless they write. */
typedef enum pw_depend_kind {
    PW_DEPEND_OUT,
    PW_DEPEND_IN,
    PW_DEPEND_MUTUALLY_EXCLUSIVE,
    PW_DEPEND_SET,
} pw_depend_kind;

typedef struct pw_address_users {
    pw_depend_kind kind; /* of the latest group */
    pw_label_list latest;
    pw_label_list earlier; /* the group before, which the latest follows */
} pw_address_users;

/* What one task's children have declared. A zeroed one is empty and ready. */
typedef struct pw_dependences {
    pw_map index_by_address;
    PW_ARRAY(pw_address_users) users;
} pw_dependences;

/* Adds to `transfers` the child's use of the address, and the tasks that it must follow. */
void pw_dependences_add(pw_dependences *known, uint64_t label, const void *address,
                        pw_depend_kind kind, pw_transfer_list *transfers);
/* The same for the parent's own wait, which later children need not follow. */
void pw_dependences_await(pw_dependences *known, const void *address, pw_depend_kind kind,
                          pw_transfer_list *transfers);
void pw_dependences_free(pw_dependences *known);

static inline pw_task_transfer pw_dependence_on(uint64_t label)
{
    return (pw_task_transfer){.producer = label, .node = PW_TASK_NODE_UNKNOWN};
}
