/* Annotations: tell Perfwright what a program is doing, in the program's own terms.
 *
 * Regions and iterations name phases, counters follow a number through time, and metadata says
 * under which conditions a phase ran. `perfwright record`, `count` and `tune` collect them; in any
 * other run a call costs one load and one branch. Define PW_ANNOTATE_DISABLE before including this
 * file to compile the calls away, with no library to link.
 *
 * Any thread may make any call, but not from a signal handler. Text is copied before the call
 * returns, and may have 100,000 bytes. A null pointer stands for empty text. */
#ifndef PERFWRIGHT_ANNOTATE_H
#define PERFWRIGHT_ANNOTATE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum pw_annotate_type {
    PW_ANNOTATE_INTEGER,
    PW_ANNOTATE_REAL,
    PW_ANNOTATE_BOOLEAN,
    PW_ANNOTATE_TEXT
} pw_annotate_type;

/* A value of metadata. */
typedef struct pw_annotate_value {
    pw_annotate_type type;
    int64_t integer; /* also a boolean */
    double real;
    const char *text;
} pw_annotate_value;

/* The calls of whichever tool is listening. Programs use the functions below, never this table.
 * Its layout is part of the binary interface: entries are only ever added at the end. */
typedef struct pw_annotate_tool {
    size_t size;
    void (*region_begin)(const char *name);
    void (*iteration_begin)(const char *name, int64_t index);
    void (*end)(void);
    void (*counter)(const char *name, double value);
    void (*metadata_integer)(const char *key, int64_t value);
    void (*metadata_real)(const char *key, double value);
    void (*metadata_boolean)(const char *key, int value);
    void (*metadata_text)(const char *key, const char *value);
    void (*metadata_clear)(const char *key);
    void (*pause)(void);
    void (*resume)(void);
    void (*region_set)(const char *key, const pw_annotate_value *value);
    void (*end_outer)(unsigned left_open);
    void (*coroutine)(uint64_t id);
} pw_annotate_tool;

#ifdef PW_ANNOTATE_DISABLE
static const pw_annotate_tool *const pw_annotate_listener = NULL;
#else
/* Set once, while the library loads; null when no tool is listening. */
extern __attribute__((visibility("default"))) const pw_annotate_tool *pw_annotate_listener;
#endif

/* Whether a tool is listening: use it to skip work that is done only to be annotated. */
static inline int pw_annotate_enabled(void)
{
    return (int)__builtin_expect(pw_annotate_listener != NULL, 0);
}

/* Begins a region inside the calling thread's innermost open region or iteration. */
static inline void pw_region_begin(const char *name)
{
    if (pw_annotate_enabled())
        pw_annotate_listener->region_begin(name);
}

/* Ends the calling thread's innermost open region. */
static inline void pw_region_end(void)
{
    if (pw_annotate_enabled())
        pw_annotate_listener->end();
}

/* The regions that this thread begins from now on belong to the coroutine `id`, or for 0 to the
 * thread itself. As with threads, one coroutine's regions are never inside another's. */
static inline void pw_coroutine_switch(uint64_t id)
{
    if (pw_annotate_enabled())
        pw_annotate_listener->coroutine(id);
}

/* For coroutines, whose regions need not nest: ends the region that has `left_open` others open
 * inside it. */
static inline void pw_region_end_outer(unsigned left_open)
{
    if (pw_annotate_enabled())
        pw_annotate_listener->end_outer(left_open);
}

/* Sets metadata for the thread's innermost open region alone, and for those that begin inside it.
 * It outranks the metadata of the thread and the process. */
static inline void pw_region_set(const char *key, const pw_annotate_value *value)
{
    if (pw_annotate_enabled())
        pw_annotate_listener->region_set(key, value);
}

/* Begins pass number `index` of the loop `name`. An iteration is a region, and every region
 * inside it carries its number. */
static inline void pw_iteration_begin(const char *name, int64_t index)
{
    if (pw_annotate_enabled())
        pw_annotate_listener->iteration_begin(name, index);
}

/* Ends the calling thread's innermost open iteration. */
static inline void pw_iteration_end(void)
{
    pw_region_end();
}

/* Says that the quantity `name` has this value now: a residual, a queue's length, bytes in use. */
static inline void pw_counter_set(const char *name, double value)
{
    if (pw_annotate_enabled())
        pw_annotate_listener->counter(name, value);
}

/* Metadata holds from the call until the key is set again or cleared, and each region keeps the
 * values in effect when it ends. A thread sees its own latest value of a key; one that has never
 * set the key sees the latest value set in its process. */
static inline void pw_metadata_set_integer(const char *key, int64_t value)
{
    if (pw_annotate_enabled())
        pw_annotate_listener->metadata_integer(key, value);
}

static inline void pw_metadata_set_real(const char *key, double value)
{
    if (pw_annotate_enabled())
        pw_annotate_listener->metadata_real(key, value);
}

static inline void pw_metadata_set_boolean(const char *key, int value)
{
    if (pw_annotate_enabled())
        pw_annotate_listener->metadata_boolean(key, value);
}

static inline void pw_metadata_set_text(const char *key, const char *value)
{
    if (pw_annotate_enabled())
        pw_annotate_listener->metadata_text(key, value);
}

static inline void pw_metadata_clear(const char *key)
{
    if (pw_annotate_enabled())
        pw_annotate_listener->metadata_clear(key);
}

/* Stops recording in every thread of this process: no samples, no counter values, and no region
 * that lies wholly inside the pause. Metadata is still followed. Pauses do not nest. */
static inline void pw_recording_pause(void)
{
    if (pw_annotate_enabled())
        pw_annotate_listener->pause();
}

static inline void pw_recording_resume(void)
{
    if (pw_annotate_enabled())
        pw_annotate_listener->resume();
}

#ifdef __cplusplus
} /* extern "C" */

namespace perfwright
{

/* A region that ends when it goes out of scope, exceptions included. */
class region
{
  public:
    explicit region(const char *name)
    {
        pw_region_begin(name);
    }
    ~region()
    {
        pw_region_end();
    }
    region(const region &) = delete;
    region &operator=(const region &) = delete;
};

/* An iteration that ends when it goes out of scope. */
class iteration
{
  public:
    iteration(const char *name, int64_t index)
    {
        pw_iteration_begin(name, index);
    }
    ~iteration()
    {
        pw_iteration_end();
    }
    iteration(const iteration &) = delete;
    iteration &operator=(const iteration &) = delete;
};

} /* namespace perfwright */
#endif

#define PW_ANNOTATE_PASTE(left, right) left##right
#define PW_ANNOTATE_UNIQUE(number) PW_ANNOTATE_PASTE(pw_scope_, number)

static inline void pw_annotate_scope_end(const int *scope)
{
    (void)scope;
    pw_region_end();
}

/* Declares a region that lasts until the enclosing block is left, however it is left. */
#define PW_REGION(name)                                                                            \
    __attribute__((cleanup(pw_annotate_scope_end), unused)) const int PW_ANNOTATE_UNIQUE(          \
        __COUNTER__) = (pw_region_begin(name), 0)

/* Declares a region for the enclosing function, under its name. */
#define PW_FUNCTION_REGION() PW_REGION(__func__)

#endif
