/* Keeps the last two groups of users of each address. */
#include "inject/agent/openmp/dependences.h"

static pw_address_users *users_of(pw_dependences *known, const void *address)
{
    uint64_t *place = pw_map_slot(&known->index_by_address, (uintptr_t)address, NULL);
    if (*place == 0) {
        pw_array_resize(&known->users, known->users.count + 1);
        *place = known->users.count;
    }
    return &known->users.items[*place - 1];
}

static bool starts_group(const pw_address_users *users, pw_depend_kind kind)
{
    return kind == PW_DEPEND_OUT || kind != users->kind;
}

void pw_dependences_add(pw_dependences *known, uint64_t label, const void *address,
                        pw_depend_kind kind, pw_transfer_list *transfers)
{
    pw_address_users *users = users_of(known, address);
    if (starts_group(users, kind)) {
        pw_label_list spare = users->earlier;
        spare.count = 0;
        *users = (pw_address_users){.kind = kind, .latest = spare, .earlier = users->latest};
    }
    pw_array_push(&users->latest, label);
    pw_array_push(transfers, (pw_task_transfer){.address = address,
                                                .node = PW_TASK_NODE_UNKNOWN,
                                                .written = kind != PW_DEPEND_IN});
    PW_EACH (earlier, &users->earlier)
        if (*earlier != label)
            pw_array_push(transfers, pw_dependence_on(*earlier));
}

void pw_dependences_await(pw_dependences *known, const void *address, pw_depend_kind kind,
                          pw_transfer_list *transfers)
{
    const pw_address_users *users = users_of(known, address);
    PW_EACH (label, starts_group(users, kind) ? &users->latest : &users->earlier)
        pw_array_push(transfers, pw_dependence_on(*label));
}

void pw_dependences_free(pw_dependences *known)
{
    PW_EACH (users, &known->users) {
        pw_array_free(&users->latest);
        pw_array_free(&users->earlier);
    }
    pw_array_free(&known->users);
    pw_map_free(&known->index_by_address);
    *known = (pw_dependences){0};
}
