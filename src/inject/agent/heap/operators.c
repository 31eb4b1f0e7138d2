/* Wraps the `new` and `delete` of C++. An allocator such as jemalloc has its own, which bypass
 * malloc() and so are counted here. Those of the standard library end in malloc(), and are counted
 * there. All are declared with three words of arguments, which the ABI passes on untouched. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "inject/agent/heap/heap.h"

typedef void *new_function(size_t size, size_t second, size_t third);
typedef void delete_function(void *block, size_t second, size_t third);

/* clang-format off */
#define OTHER_NEWS(X) \
    X(_Znam) X(_ZnwmRKSt9nothrow_t) X(_ZnamRKSt9nothrow_t) \
    X(_ZnwmSt11align_val_t) X(_ZnamSt11align_val_t) \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t) X(_ZnamSt11align_val_tRKSt9nothrow_t)
#define DELETES(X) \
    X(_ZdlPv) X(_ZdaPv) X(_ZdlPvm) X(_ZdaPvm) X(_ZdlPvRKSt9nothrow_t) X(_ZdaPvRKSt9nothrow_t) \
    X(_ZdlPvSt11align_val_t) X(_ZdaPvSt11align_val_t) \
    X(_ZdlPvmSt11align_val_t) X(_ZdaPvmSt11align_val_t) \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t) X(_ZdaPvSt11align_val_tRKSt9nothrow_t)
/* clang-format on */

typedef struct operation {
    const char *name;
    void *next;    /* the definition that this library hides; NULL in a C program */
    void *counted; /* the wrapper for an allocator's own */
    void *late;    /* the stand-in for a missing one */
    void *chosen;
} operation;

/* A C program may load C++ later. That library's own operator is needed only to throw. */
static void *late_new(const operation *self, const void *caller, size_t size, size_t second,
                      size_t third)
{
    void *block = NULL;
    if (strstr(self->name, "align_val") == NULL)
        block = malloc(size ? size : 1);
    else
        block = memalign(second, size ? size : 1);
    if (block != NULL)
        return block;
    Dl_info place = {0};
    dladdr(caller, &place);
    const char *const libraries[] = {place.dli_fname, "libstdc++.so.6", "libc++.so.1"};
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
        new_function *real = library ? dlsym(library, self->name) : NULL;
        if (real != NULL && pw_heap_file_of(real) != pw_heap_file_of(late_new))
            return real(size, second, third);
    }
    return NULL;
}

#define DEFINE_ENTRY(type, name, first_type, late_function)                                        \
    static type first_##name(first_type first, size_t second, size_t third)                        \
    {                                                                                              \
        pw_heap_find_operators();                                                                  \
        return ((__typeof__(&first_##name))is##name.chosen)(first, second, third);                 \
    }                                                                                              \
    static operation is##name = {#name, NULL, counted_##name, late_function, first_##name};        \
    PW_HEAP_EXPORT type wrap##name(first_type first, size_t second, size_t third) __asm__(#name);  \
    type wrap##name(first_type first, size_t second, size_t third)                                 \
    {                                                                                              \
        return ((__typeof__(&first_##name))is##name.chosen)(first, second, third);                 \
    }

#define DEFINE_NEW(name)                                                                           \
    static operation is##name;                                                                     \
    static void *counted_##name(size_t size, size_t second, size_t third)                          \
    {                                                                                              \
        PW_HEAP_RETURN_COUNTED(size, ((new_function *)is##name.next)(size, second, third));        \
    }                                                                                              \
    static void *late_##name(size_t size, size_t second, size_t third)                             \
    {                                                                                              \
        return late_new(&is##name, PW_HEAP_CALLER, size, second, third);                           \
    }                                                                                              \
    DEFINE_ENTRY(void *, name, size_t, late_##name)

#define DEFINE_DELETE(name)                                                                        \
    static operation is##name;                                                                     \
    static void counted_##name(void *block, size_t second, size_t third)                           \
    {                                                                                              \
        if (pw_heap_may_be_sampled(block))                                                         \
            pw_heap_release(block);                                                                \
        ((delete_function *)is##name.next)(block, second, third);                                  \
    }                                                                                              \
    DEFINE_ENTRY(void, name, void *, free)

DEFINE_NEW(_Znwm)
OTHER_NEWS(DEFINE_NEW)
DELETES(DEFINE_DELETE)

/* Does what the standard library's plain `new` does, but knows the program's place, which that
 * would hide from malloc(). */
static void *standard_new(size_t size)
{
    uint8_t stratum = PW_HEAP_STRATUM;
    void *block = pw_heap_next.malloc(size ? size : 1);
    if (block == NULL)
        return ((new_function *)is_Znwm.next)(size, 0, 0);
    return pw_heap_is_due(stratum, size) ? pw_heap_sample(block, size, stratum, PW_HEAP_CALLER)
                                         : block;
}

static void choose(operation *self)
{
    self->next = pw_find_next(self->name);
    if (self->next == NULL)
        self->chosen = self->late;
    else if (pw_heap_file_of(self->next) == pw_heap_file_of(pw_heap_next.malloc))
        self->chosen = self->counted;
    else
        self->chosen = self->next;
}

static bool is_in_standard_library(const void *function)
{
    Dl_info place;
    return dladdr(function, &place) &&
           (strstr(place.dli_fname, "/libstdc++.so") || strstr(place.dli_fname, "/libc++"));
}

/* Threads that come here together all choose the same. */
void pw_heap_find_operators(void)
{
    if (is_Znwm.chosen != first__Znwm)
        return;
    pw_heap_find_allocator();
#define CHOOSE(name) choose(&is##name);
    OTHER_NEWS(CHOOSE)
    DELETES(CHOOSE)
    CHOOSE(_Znwm)
    if (!pw_has_older_libc() && is_in_standard_library(is_Znwm.next) && !pw_heap_is_bypassed())
        is_Znwm.chosen = standard_new;
}
