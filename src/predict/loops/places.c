/* Finds where a machine loop is in the source. Its instructions come from many functions once
 * iterators and helpers are inlined, so it belongs to the innermost function that holds both the
 * jump that steers it and most of its body, and that is not the system's. */
#include "base/text/strings.h"
#include "predict/loops/engine.h"
#include "run/analysis/own_code.h"
#include "run/analysis/source_text.h"

static const double MOST_OF_THE_BODY = 0.7;

static const pw_code_place *caller_of(const pw_listing *listing, const pw_code_place *place)
{
    return place->caller ? &listing->code.places.items[place->caller] : NULL;
}

const pw_code_place *pw_own_place(const pw_listing *listing, const pw_code_place *place)
{
    for (const pw_code_place *each = place; each; each = caller_of(listing, each))
        if (each->file && pw_is_own_code(&(pw_function){PW_FUNCTION_NATIVE, .file = each->file}))
            return each;
    return place;
}

bool pw_listing_has_function(const pw_listing *listing, const char *name)
{
    PW_EACH (place, &listing->code.places)
        if (pw_equal(place->function, name))
            return true;
    return false;
}

/* The line, in the same copy of a function as `holder`, that an instruction comes from; or NULL. */
static const pw_code_place *seen_from(const pw_listing *listing, const pw_code_place *holder,
                                      const pw_listed_instruction *instruction)
{
    for (const pw_code_place *each = instruction->place; each; each = caller_of(listing, each))
        if (each->caller == holder->caller && each->line &&
            pw_equal(each->function, holder->function) && pw_equal(each->file, holder->file))
            return each;
    return NULL;
}

typedef PW_ARRAY(const pw_listed_instruction *) instruction_list;

static bool holds_most(const pw_listing *listing, const pw_code_place *holder,
                       const instruction_list *body)
{
    size_t held = 0;
    PW_EACH (each, body)
        held += seen_from(listing, holder, *each) != NULL;
    return (double)held >= MOST_OF_THE_BODY * (double)body->count;
}

static const pw_code_place *holder_of(const pw_listing *listing, const pw_loop *loop,
                                      const instruction_list *body)
{
    const pw_code_place *holder = pw_array_last(body)->place;
    PW_EACH (each, body)
        if ((*each)->loop == loop && (*each)->steers_loop)
            holder = (*each)->place;
    while (holder->caller && !holds_most(listing, holder, body))
        holder = caller_of(listing, holder);
    return pw_own_place(listing, holder);
}

static bool starts_with_word(const char *text, const char *word)
{
    return pw_starts_with(text, word) && !pw_is_in_identifier(text[strlen(word)]);
}

/* The line of the `do` that a `while` ends, going by indentation; otherwise the same line. */
static uint32_t line_of_do(const pw_source_lines *lines, uint32_t line)
{
    const char *end = line <= lines->count ? lines->items[line - 1] : "";
    size_t margin = strspn(end, " \t");
    if (!starts_with_word(end + strspn(end, " \t}"), "while"))
        return line;
    for (uint32_t above = line - 1; above > 0; above--) {
        const char *text = lines->items[above - 1];
        size_t own = strspn(text, " \t");
        bool is_empty = !text[strspn(text, " \t\r{}")] || text[own] == '#';
        if (own <= margin && !is_empty)
            return starts_with_word(text + own, "do") && !strstr(text, "while") ? above : line;
    }
    return line;
}

typedef struct source {
    const char *file;
    char *text;
    pw_source_lines lines; /* none if it cannot be read */
} source;

typedef PW_ARRAY(source) source_list;

static const pw_source_lines *lines_of(source_list *sources, const char *file)
{
    PW_EACH (known, sources)
        if (pw_equal(known->file, file))
            return &known->lines;
    char *text = pw_source_read(file, NULL);
    pw_array_push(sources, (source){file, text, pw_source_split(text)});
    return &pw_array_last(sources).lines;
}

/* The loop's statement is the first line that steers it. Lines before that are declarations. */
static void find_lines(const pw_listing *listing, pw_loop *loop, const instruction_list *body,
                       source_list *sources)
{
    const pw_code_place *holder = holder_of(listing, loop, body);
    loop->function = holder->function;
    loop->file = holder->file;
    loop->line = loop->last_line = holder->line;
    uint32_t earliest = holder->line;
    PW_EACH (each, body) {
        const pw_code_place *place = seen_from(listing, holder, *each);
        if (!place)
            continue;
        if ((*each)->loop == loop && (*each)->steers_loop)
            loop->line = PW_MIN(loop->line, place->line);
        earliest = PW_MIN(earliest, place->line);
        loop->last_line = PW_MAX(loop->last_line, place->line);
    }
    /* `do` makes no code, so only the source tells its body from declarations before a `while`. */
    if (earliest < loop->line && loop->file)
        loop->line = line_of_do(lines_of(sources, loop->file), loop->line);
}

/* A loop that is steered from its end, by `do ... while` or a `goto`, starts no later than the
 * loops inside it. */
static void widen_outer_loops(pw_listing *listing)
{
    PW_EACH (loop, &listing->loops)
        for (const pw_loop *outer = loop->parent; outer && loop->line; outer = outer->parent)
            if (pw_equal(outer->function, loop->function) && pw_equal(outer->file, loop->file))
                listing->loops.items[outer - listing->loops.items].line =
                    PW_MIN(outer->line, loop->line);
}

void pw_place_loops(pw_listing *listing)
{
    instruction_list *bodies = PW_NEW(instruction_list, listing->loops.count);
    PW_EACH (each, &listing->instructions)
        for (const pw_loop *loop = each->loop; loop && each->place->line; loop = loop->parent)
            pw_array_push(&bodies[loop - listing->loops.items], each);
    source_list sources = {0};
    PW_EACH (loop, &listing->loops) {
        instruction_list *body = &bodies[loop - listing->loops.items];
        loop->function = listing->code.places.items[0].function;
        if (body->count)
            find_lines(listing, loop, body, &sources);
        pw_array_free(body);
    }
    PW_EACH (each, &sources) {
        pw_array_free(&each->lines);
        free(each->text);
    }
    pw_array_free(&sources);
    free(bodies);
    widen_outer_loops(listing);
}
