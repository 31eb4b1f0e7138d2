/* Describes the code of Node.js, through the handler of code events that V8 offers to embedders.
 * The handler is set for each isolate, on its own thread. Node.js asks for its process id there
 * before it runs any of the user's code, in the main thread and in each worker. */
#include "inject/agent/agent.h"
#include "inject/agent/jit/jit.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Of V8: those of Node.js 18 to 26. */
enum {
    OLDEST_VERSION = 10,
    NEWEST_VERSION = 14
};

enum {
    CODE_ADDED,
    CODE_MOVED,
    CODE_REMOVED,
    POSITION_ADDED,
    POSITIONS_BEGUN,
    POSITIONS_ENDED
};

enum {
    BYTECODE = 0,
    WEBASSEMBLY = 2,
    INCLUDE_EXISTING_CODE = 1,
    WAITING_TABLES = 1024,
    BUILTIN_ALIGNMENT = 32,
    LONGEST_STEP_BYTES = 16 * BUILTIN_ALIGNMENT, /* in the search for the end of one */
};

/* The positions in its script that some code came from. */
typedef struct position_table {
    uint64_t code_start;
    uint32_t count;
    uint32_t room;
    pw_jit_place *places;
} position_table;

/* v8::JitCodeEvent */
typedef struct code_event {
    int type;
    int code_type;
    uint64_t start;
    uint64_t size;
    void *script;
    position_table *table;
    const void *webassembly_source;
    union {
        pw_jit_text name;
        uint64_t new_start;
        struct {
            uint64_t offset;
            uint64_t position;
        };
    };
} code_event;

static struct {
    const char *(*version)(void);
    void *(*current_isolate)(void);
    bool (*is_in_context)(void *isolate);
    void (*interrupt)(void *isolate, void (*callback)(void *isolate, void *data), void *data);
    void (*set_handler)(void *isolate, int options, void (*handler)(code_event *event));
    void (*builtins_in_module)(void *isolate, uint64_t *start, uint64_t *size);
    int (*line_of)(void *script, int position);
    /* These are not public. Newer versions hide them, and have no need of them. */
    uint64_t (*builtins_in_use)(void *isolate);
    int (*builtin_at)(void *isolate, uint64_t address);
    const char *(*builtin_name)(int builtin);
} v8;

static const struct {
    void *function;
    const char *symbol;
    bool is_optional;
} symbols[] = {
    {&v8.version, "_ZN2v82V810GetVersionEv"},
    {&v8.current_isolate, "_ZN2v87Isolate13TryGetCurrentEv"},
    {&v8.is_in_context, "_ZN2v87Isolate9InContextEv"},
    {&v8.interrupt, "_ZN2v87Isolate16RequestInterruptEPFvPS0_PvES2_"},
    {&v8.set_handler,
     "_ZN2v87Isolate22SetJitCodeEventHandlerENS_19JitCodeEventOptionsEPFvPKNS_12JitCodeEventEE"},
    {&v8.builtins_in_module, "_ZN2v87Isolate20GetEmbeddedCodeRangeEPPKvPm"},
    {&v8.line_of, "_ZN2v813UnboundScript13GetLineNumberEi"},
    {&v8.builtins_in_use, "_ZNK2v88internal7Isolate18embedded_blob_codeEv", true},
    {&v8.builtin_at, "_ZN2v88internal24OffHeapInstructionStream13TryLookupCodeEPNS0_7IsolateEm",
     true},
    {&v8.builtin_name, "_ZN2v88internal8Builtins4nameENS0_7BuiltinE", true},
};

static bool has_all_symbols;

/* A table comes before its code is named, with those of other functions in between. Each waits in
 * the slot for its address. Whoever takes one out by an exchange owns it. */
static _Atomic(position_table *) waiting[WAITING_TABLES];

static position_table *exchange_waiting(uint64_t code_start, position_table *table)
{
    return atomic_exchange(&waiting[code_start / sizeof(uint64_t) % WAITING_TABLES], table);
}

static void free_table(position_table *table)
{
    if (table != NULL)
        free(table->places);
    free(table);
}

static void add_position(position_table *table, pw_jit_place place)
{
    if (table->count == table->room) {
        uint32_t room = 2 * table->room + 16;
        pw_jit_place *places = reallocarray(table->places, room, sizeof *places);
        if (places == NULL)
            return;
        table->places = places;
        table->room = room;
    }
    /* Of several positions for one instruction, the last is the most exact. */
    table->count -= table->count > 0 && table->places[table->count - 1].offset == place.offset;
    table->places[table->count++] = place;
}

static void describe(const code_event *event)
{
    pw_jit_record record = {.kind =
                                event->code_type == BYTECODE ? PW_JIT_V8_BYTECODE : PW_JIT_NAMED,
                            .start = event->start,
                            .size = event->size};
    position_table *table = exchange_waiting(event->start, NULL);
    if (table != NULL && table->code_start == event->start && event->script != NULL)
        record.place_count = table->count;
    for (uint32_t i = 0; i < record.place_count; i++) {
        pw_jit_place *place = &table->places[i];
        /* Compiled code also has positions of inlined functions, which may be in other scripts. The
         * recorder takes its lines from the bytecode. */
        if (record.kind == PW_JIT_V8_BYTECODE)
            place->line = (uint32_t)(v8.line_of(event->script, (int)place->origin) + 1);
    }
    pw_jit_send(record, table != NULL ? table->places : NULL, event->name, (pw_jit_text){0});
    free_table(table);
}

static void describe_move(uint64_t from, uint64_t to, uint64_t size)
{
    pw_jit_record record = {.kind = PW_JIT_MOVE, .start = to, .size = size, .moved_from = from};
    pw_jit_send(record, NULL, (pw_jit_text){0}, (pw_jit_text){0});
}

static void on_code_event(code_event *event)
{
    if (event->type == CODE_ADDED) {
        describe(event);
    } else if (event->type == CODE_MOVED) {
        describe_move(event->start, event->new_start, event->size);
    } else if (event->type == POSITIONS_BEGUN) {
        event->table = event->code_type == WEBASSEMBLY ? NULL : calloc(1, sizeof *event->table);
    } else if (event->type == POSITION_ADDED && event->table != NULL) {
        add_position(event->table, (pw_jit_place){(uint32_t)event->offset, 0, event->position});
    } else if (event->type == POSITIONS_ENDED && event->table != NULL) {
        event->table->code_start = event->start;
        free_table(exchange_waiting(event->start, event->table));
    }
}

/* V8 11 leaves its builtins out of the existing code. */
static void describe_builtins(void *isolate, uint64_t start, uint64_t end)
{
    while (start < end) {
        int builtin = v8.builtin_at(isolate, start);
        uint64_t size = BUILTIN_ALIGNMENT;
        for (uint64_t step = builtin >= 0 ? LONGEST_STEP_BYTES : 0; step >= BUILTIN_ALIGNMENT;
             step /= 4)
            while (start + size + step <= end &&
                   v8.builtin_at(isolate, start + size + step - BUILTIN_ALIGNMENT) == builtin)
                size += step;
        char name[128];
        if (builtin >= 0) {
            snprintf(name, sizeof name, "Builtin:%s", v8.builtin_name(builtin));
            pw_jit_send((pw_jit_record){.start = start, .size = size}, NULL,
                        (pw_jit_text){name, strlen(name)}, (pw_jit_text){0});
        }
        start += size;
    }
}

static void join_isolate(void *isolate, void *unused)
{
    (void)unused;
    v8.set_handler(isolate, INCLUDE_EXISTING_CODE, on_code_event);
    if (v8.builtins_in_use == NULL || v8.builtin_at == NULL || v8.builtin_name == NULL)
        return;
    /* V8 may map its builtins a second time, near the code that calls them. It runs both. */
    uint64_t original = 0;
    uint64_t size = 0;
    uint64_t copy = v8.builtins_in_use(isolate);
    v8.builtins_in_module(isolate, &original, &size);
    describe_builtins(isolate, copy, copy + size);
    if (copy != original)
        describe_move(copy, original, size);
}

static bool is_known_version(void)
{
    int version = (int)strtol(v8.version(), NULL, 10);
    if (version < OLDEST_VERSION || version > NEWEST_VERSION)
        pw_jit_refuse("V8", version, OLDEST_VERSION, NEWEST_VERSION);
    else if (!has_all_symbols)
        pw_jit_warn("this build of Node.js hides V8's interface, so only native frames have names");
    else
        return true;
    return false;
}

static pid_t getpid_for_node(void)
{
    static PW_AGENT_THREAD_LOCAL bool is_settled;
    if (is_settled || v8.version == NULL)
        return getpid();
    int saved_errno = errno;
    is_settled = !is_known_version();
    void *isolate = is_settled ? NULL : v8.current_isolate();
    if (isolate != NULL && v8.is_in_context(isolate)) {
        is_settled = true;
        v8.interrupt(isolate, join_isolate, NULL); /* it runs where V8 can be called safely */
    }
    errno = saved_errno;
    return getpid();
}

/* Distributions build V8 and libuv as libraries of their own. */
void pw_v8_notice_module(const pw_image *image)
{
    if (pw_image_symbol(image, symbols[0].symbol) != NULL) {
        has_all_symbols = true;
        for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
            const void *found = pw_image_symbol(image, symbols[i].symbol);
            memcpy(symbols[i].function, &found, sizeof found);
            has_all_symbols &= found != NULL || symbols[i].is_optional;
        }
        pw_jit_announce_runtime((const void *)v8.version);
    }
    if (pw_image_symbol(image, "uv_os_getpid") != NULL)
        pw_jit_redirect(image, "getpid", (void (*)(void))getpid_for_node);
}
