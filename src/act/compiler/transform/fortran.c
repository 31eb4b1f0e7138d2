/* What transformations must know of a Fortran file. */
#include <ctype.h>

#include "act/compiler/fortran/fortran.h"
#include "act/compiler/transform/proposal.h"
#include "base/files/files.h"
#include "base/text/strings.h"

static const char *locate(void *state, const pw_c_function *function, const pw_c_node *statement,
                          pw_text_range *range)
{
    (void)state;
    (void)function;
    *range = (pw_text_range){statement->start, statement->end};
    return statement->end < statement->start ? "it holds an IF with an empty branch" : NULL;
}

static pw_text_range gap_before(void *state, unsigned offset)
{
    const pw_fortran_file *file = ((const pw_c_source *)state)->fortran;
    const pw_fortran_statement *next =
        &file->statements.items[pw_fortran_statement_at(file, offset)];
    return (pw_text_range){next[-1].end, PW_MIN(offset, next->start)};
}

static pw_text_range declarator(void *state, const pw_c_node *declaration)
{
    (void)state;
    (void)declaration;
    return (pw_text_range){0};
}

/* A loop that has lost its label or its name needs a new last line. */
static bool is_movable(void *state, pw_text_range loop)
{
    const char *text = pw_fortran_movable_text(state);
    return !memchr(text + loop.start, *PW_FORTRAN_DROPPED, loop.end - loop.start);
}

static const char *check_statement(const pw_fortran_statement *statement, bool is_first)
{
    if (is_first && statement->label)
        return "its DO statement has a label; move that to a CONTINUE above it";
    if (!statement->starts_line || !statement->ends_line)
        return "it has several statements on a line; give each a line of its own";
    if (strpbrk(statement->text, "'\""))
        return "it holds a string";
    if (statement->text[strcspn(statement->text, ":=(")] == ':' && !statement->opens_loop)
        return "it holds a declaration, or an IF with a name";
    return NULL;
}

pw_text_reader pw_fortran_text_reader(pw_c_source *source)
{
    return (pw_text_reader){source,
                            pw_fortran_movable_text(source),
                            source->flags.wraps,
                            true,
                            locate,
                            gap_before,
                            declarator,
                            is_movable};
}

const char *pw_check_fortran_text(pw_proposal *proposal)
{
    pw_c_source *source = &proposal->raising->source;
    const pw_fortran_file *file = source->fortran;
    const pw_c_region *region = &proposal->region;
    pw_c_extent *extent = &proposal->extent;
    const char *problem = pw_fortran_locate(source, region, extent);
    if (problem)
        return problem;
    for (const char *at = source->text.bytes + extent->start; at < source->text.bytes + extent->end;
         at++)
        if (*at == '$' && at > source->text.bytes && strchr("!cCrR*", at[-1]))
            return "a directive already says how to run a loop in it";
    size_t first = pw_fortran_statement_at(file, region->statements[0]->start);
    for (size_t at = first;
         at < file->statements.count && file->statements.items[at].start < extent->end; at++)
        if ((problem = check_statement(&file->statements.items[at], at == first)))
            return pw_ir_format(&proposal->ir, "line %d: %s", file->statements.items[at].line,
                                problem);
    for (int at = region->statements[0]->number; at <= pw_c_region_last(region)->last_number;
         at++) {
        const pw_c_variable *variable = region->function->nodes[at]->variable;
        if (variable && variable->is_alias && !variable->is_address_taken)
            return pw_ir_format(&proposal->ir, "%s is in a COMMON block that has other names here",
                                variable->name);
    }
    return NULL;
}

static bool has_conditional_lines(const char *path)
{
    static const char *const sentinels[] = {"*([ \t])!$[ \t]*", "[cC*!]$[ \t0-9]*", NULL};
    pw_buffer text = {0};
    bool is_found = false;
    pw_read_file(path, &text, NULL);
    for (char *rest = pw_buffer_text(&text), *line; !is_found && (line = strsep(&rest, "\n"));)
        is_found = strchr(line, '$') && pw_matches_any(line, sentinels);
    pw_buffer_free(&text);
    return is_found;
}

bool pw_fortran_has_openmp_code(pw_c_source *source)
{
    pw_words paths = {0};
    pw_c_list_project(&source->arena, source->full_path, &paths);
    bool is_found = false;
    PW_EACH (path, &paths)
        if (!is_found && pw_source_language_of(*path) == PW_SOURCE_FORTRAN)
            is_found = has_conditional_lines(*path);
    pw_array_free(&paths);
    return is_found;
}

const char *pw_check_fortran_plan(pw_proposal *proposal)
{
    PW_EACH (pair, &proposal->guard.apart)
        for (const pw_storage_range *side = pair->sides; side < pair->sides + 2; side++)
            if (!((const pw_c_variable *)side->storage->variable)->addresses[0])
                return pw_ir_format(
                    &proposal->ir,
                    "%s may overlap a pointer or a target, and has no size to test; "
                    "declare its last bound",
                    side->storage->text);
    if (proposal->outline.has_loose_comments && !proposal->outline.pieces->is_intact)
        return "a comment in it belongs to no statement, and would be lost";
    if (pw_took_step(&proposal->plan, PW_STEP_PARALLEL) &&
        strcasestr(proposal->raising->source.text.bytes, "$omp"))
        return "its file uses OpenMP already";
    return NULL;
}

static bool is_in_capitals(const pw_fortran_file *file, const pw_c_extent *extent)
{
    for (size_t at = pw_fortran_statement_at(file, extent->start);
         at < file->statements.count && file->statements.items[at].start < extent->end; at++)
        for (const char *letter = file->statements.items[at].text; *letter; letter++)
            if (islower((unsigned char)*letter))
                return false;
    return true;
}

const char *pw_finish_fortran_text(pw_proposal *proposal, const pw_layout *layout, const char *text)
{
    pw_ir *ir = &proposal->ir;
    pw_c_source *source = &proposal->raising->source;
    const char *claim =
        strstr(text, "end block") ? pw_fortran_claim_variables(source, &proposal->region) : NULL;
    if (claim)
        text = pw_ir_format(ir, "! %1$s\n%2$s%3$s\n%2$s%4$s", PW_FORTRAN_CLAIM_COMMENT,
                            layout->margin, claim, text);
    pw_text_range rest = {pw_c_region_last(&proposal->region)->end, (unsigned)proposal->extent.end};
    text =
        pw_ir_format(ir, "%s%s%s", layout->margin, text, pw_outline_text(&proposal->outline, rest));
    const pw_fortran_file *file = source->fortran;
    bool in_capitals = is_in_capitals(file, &proposal->extent);
    text = pw_fortran_lay_out(source, text, layout->newline, in_capitals);
    if (!proposal->extent.shares_end)
        return text;
    int label = file->statements.items[pw_fortran_statement_at(file, rest.start - 1)].label;
    return pw_ir_format(ir, "%s%s%5d %s", text, layout->newline, label,
                        in_capitals ? "CONTINUE" : "continue");
}
