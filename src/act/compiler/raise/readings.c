/* A build may compile one text in several ways: with other flags, through links, or as part of
 * other files. A patch changes them all, so the file is read in each way, and they must agree on
 * the new code. */
#include <stdio.h>

#include "act/compiler/raise/raising.h"
#include "base/files/files.h"
#include "base/text/strings.h"

/* Whether the word stands in the file that is raised, or in a header that it includes. */
static bool mentions(const pw_c_source *source, const char *word)
{
    PW_EACH (file, &source->files) {
        const pw_c_file *outer = *file;
        while (outer && outer != source->files.items[0])
            outer = outer->includer;
        for (size_t at = 0; outer && at < (*file)->tokens.count; at++)
            if (pw_equal(pw_c_word(&(*file)->tokens, at), word))
                return true;
    }
    return false;
}

/* Whether, above one of its #includes, the includer has a declaration or a macro that could give
 * the header another meaning. */
static bool configures(const pw_c_source *source, const char *includer)
{
    pw_buffer text = {0};
    bool has_setting = false;
    bool is_found = false;
    pw_read_file(includer, &text, NULL);
    for (char *rest = pw_buffer_text(&text), *line; !is_found && (line = strsep(&rest, "\n"));) {
        char word[256];
        if (sscanf(line, " # define %255[A-Za-z0-9_]", word) == 1)
            has_setting |= mentions(source, word);
        else if (sscanf(line, " # include %255s", word) == 1)
            is_found = has_setting;
        else
            has_setting |= pw_ends_with(pw_trim(line), ";");
    }
    pw_buffer_free(&text);
    return is_found;
}

static bool was_read_with(const pw_raising *raising, const pw_c_flags *flags)
{
    bool found = pw_equal(raising->source.flags.identity, flags->identity);
    PW_EACH (other, &raising->other_readings)
        found |= pw_equal((*other)->source.flags.identity, flags->identity);
    return found;
}

static void add_reading(pw_raising *raising, const char *unit, int call_number)
{
    pw_raise_options options = raising->options;
    options.includer = unit;
    options.diagnostics = NULL;
    options.should_print = NULL;
    pw_raising *other = pw_read_raising(&options, call_number, NULL);
    /* It may include another file of the same name, or this one only under an #if. */
    if (other->source.unit && !other->source.files.count)
        pw_raising_destroy(other);
    else
        pw_array_push(&raising->other_readings, other);
}

/* Unless `always_differs`, a call is passed over if its flags are unknown or were tried. */
static void add_calls_of(pw_raising *raising, const char *unit, int first_call, bool always_differs)
{
    pw_c_source *source = &raising->source;
    bool is_own_unit = pw_is_same_source(&source->arena, unit, source->unit_path);
    bool has_call = true;
    for (int number = first_call; has_call; number++) {
        pw_c_flags flags = {.call_number = number};
        has_call = pw_c_flags_find(&flags, &source->arena, unit, &raising->options, NULL);
        bool has_new_flags = (is_own_unit || flags.knows_flags) && !was_read_with(raising, &flags);
        if (has_call &&
            (always_differs || has_new_flags || flags.language != source->flags.language))
            add_reading(raising, unit, number);
        has_call &= flags.has_next_call;
        pw_c_flags_free(&flags);
    }
}

void pw_add_other_readings(pw_raising *raising)
{
    pw_c_source *source = &raising->source;
    if (source->flags.has_next_call)
        add_calls_of(raising, source->unit_path, 1, false);
    pw_words aliases = {0};
    pw_c_list_aliases(&source->arena, source->unit_path, &aliases);
    PW_EACH (alias, &aliases)
        add_calls_of(raising, *alias, 0, false);
    pw_array_free(&aliases);
    if (source->fortran)
        return;
    bool is_header = pw_source_language_of(source->full_path) == PW_SOURCE_HEADER;
    /* A source that was read as part of another may be compiled by itself too. */
    if (!is_header && pw_source_language_of(source->full_path) &&
        !pw_is_same_source(&source->arena, source->full_path, source->unit_path))
        add_calls_of(raising, source->full_path, 0, true);
    pw_words includers = {0};
    pw_c_list_includers(&source->arena, source->full_path, &includers);
    PW_EACH (file, &includers) {
        bool differs = !is_header || configures(source, *file);
        const char *unit = *file;
        if (pw_source_language_of(unit) == PW_SOURCE_HEADER)
            unit = differs ? pw_c_find_includer(&source->arena, unit) : NULL;
        if (unit && !pw_equal(unit, source->unit_path))
            add_calls_of(raising, unit, 0, differs);
    }
    pw_array_free(&includers);
}

/* New code in a template serves only the instantiations that it was written for. */
static bool would_run(const pw_raising *raising, const pw_raising *other, const pw_nest *nest)
{
    bool is_in_template = false;
    for (const pw_c_function *own = raising->source.functions; own; own = own->next) {
        if (!own->instance_test || nest->start < own->body->start || nest->start >= own->body->end)
            continue;
        is_in_template = true;
        for (const pw_c_function *rival = other->source.functions; rival; rival = rival->next)
            if (rival->body->start == own->body->start &&
                pw_equal(rival->instance_test, own->instance_test))
                return true;
    }
    return !is_in_template;
}

/* It has no nest there if an #if hides the loops from it. */
static bool agrees(const pw_raising *other, const pw_nest *nest, bool is_transformed)
{
    size_t count = is_transformed ? other->transformed.count : other->nests.count;
    bool sees_loops = false;
    bool has_same = false;
    for (size_t at = 0; at < count; at++) {
        const pw_nest *rival =
            is_transformed ? other->transformed.items[at] : &other->nests.items[at];
        sees_loops |= rival->line <= nest->last_line && nest->line <= rival->last_line;
        has_same |= rival->start == nest->start && rival->end == nest->end &&
                    pw_equal(rival->replacement, nest->replacement);
    }
    return has_same || !sees_loops;
}

static const char *way_of(pw_c_source *source, const char *unit)
{
    if (pw_equal(unit, source->unit_path))
        return "with other flags";
    if (pw_is_same_source(&source->arena, unit, source->unit_path))
        return pw_arena_format(&source->arena, "as %s", unit);
    if (pw_is_same_source(&source->arena, unit, source->full_path))
        return "by itself";
    return pw_arena_format(&source->arena, "as part of %s", pw_base_name(unit));
}

static void undo_if_disputed(pw_raising *raising, pw_nest *nest, bool is_transformed)
{
    pw_c_source *source = &raising->source;
    PW_EACH (other, &raising->other_readings) {
        if (!nest->replacement)
            return;
        if ((*other)->is_read &&
            (!would_run(raising, *other, nest) || agrees(*other, nest, is_transformed)))
            continue;
        const char *way = way_of(source, (*other)->source.unit_path);
        const char *effect =
            (*other)->is_read ? "the same code would not do" : "could not be read that way";
        pw_undo_nest(nest, pw_arena_format(&source->arena, "its file is also compiled %s, and %s",
                                           way, effect));
    }
}

void pw_undo_disputed_nests(pw_raising *raising)
{
    PW_EACH (nest, &raising->nests)
        undo_if_disputed(raising, nest, false);
    PW_EACH (nest, &raising->transformed)
        undo_if_disputed(raising, *nest, true);
}
