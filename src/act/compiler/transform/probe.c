/* Asks the user's compiler what it makes of the new loops. Whether a loop is vectorised differs too
 * much between compilers, versions and flags for a model to tell. */
#include "act/compiler/transform/proposal.h"
#include "base/files/files.h"
#include "base/files/output.h"
#include "base/system/process.h"
#include "base/text/escape.h"
#include "base/text/strings.h"

static const int64_t TIME_LIMIT_NS = INT64_C(300000000000);

/* What the compiler said of one proposal. */
typedef struct verdict {
    size_t first_line;
    size_t end_line;
    bool is_vectorised;
    bool is_refused; /* a directive could not be obeyed, which is a warning in the user's build */
    const char *error;
} verdict;

typedef struct probe {
    pw_c_source *source;
    pw_proposal_list *proposals;
    bool *is_asked;
    verdict *verdicts;
    int strays; /* vectorised loops that the compiler placed in other files */
} probe;

/* Messages must give true line numbers, so the file's own #line directives become comments. */
static void add_source(const pw_c_source *source, size_t start, size_t end, pw_buffer *out)
{
    const pw_c_token_list *tokens = &source->tokens;
    for (size_t at = pw_c_token_at(tokens, start), last = pw_c_token_at(tokens, end); at < last;
         at++) {
        if (!pw_equal(pw_c_directive(tokens, at), "line"))
            continue;
        pw_buffer_add(out, source->text.bytes + start, tokens->items[at].start - start);
        pw_buffer_add_text(out, "//");
        start = tokens->items[at].start;
    }
    pw_buffer_add(out, source->text.bytes + start, end - start);
}

/* A header needs what comes before it, and only what follows makes the compiler emit its functions.
 * So it takes the place of its #include, in each of the files that lead to it. */
static void add_includers(const pw_c_file *file, bool is_before, pw_buffer *out)
{
    if (!file || !file->includer)
        return;
    const char *text = file->includer->text;
    if (is_before) {
        const char *line_end = memrchr(text, '\n', file->included_at);
        add_includers(file->includer, true, out);
        pw_buffer_add(out, text, line_end ? (size_t)(line_end + 1 - text) : 0);
    } else {
        pw_buffer_printf(out, "\n%s", strchrnul(text + file->included_at, '\n'));
        add_includers(file->includer, false, out);
    }
}

/* NULL for Fortran. */
static const pw_c_file *own_file(const pw_c_source *source)
{
    return source->files.count ? source->files.items[0] : NULL;
}

static void write_source(const probe *state, bool as_it_was, pw_buffer *out)
{
    size_t done = 0;
    add_includers(own_file(state->source), true, out);
    size_t line = 1 + pw_count_lines(out->bytes, out->size);
    for (size_t at = 0; at < state->proposals->count; at++) {
        pw_proposal *proposal = state->proposals->items[at];
        if (!state->is_asked[at])
            continue;
        size_t start = out->size;
        add_source(state->source, done, proposal->extent.start, out);
        pw_buffer_add_char(out, '\n');
        line += pw_count_lines(out->bytes + start, out->size - start);
        state->verdicts[at].first_line = line;
        start = out->size;
        done = proposal->extent.end;
        if (as_it_was)
            add_source(state->source, proposal->extent.start, done, out);
        else
            pw_buffer_add_text(out, pw_write_proposal(proposal, PW_FORM_PROBE));
        pw_buffer_add_char(out, '\n');
        line += pw_count_lines(out->bytes + start, out->size - start);
        state->verdicts[at].end_line = line;
    }
    add_source(state->source, done, state->source->text.size, out);
    add_includers(own_file(state->source), false, out);
}

/* The verdict on the proposal that a message is about; or NULL. */
static verdict *subject_of(const probe *state, const char *name, const char *message)
{
    const char *place = strstr(message, name);
    size_t line = place ? strtoul(place + strlen(name), NULL, 10) : 0;
    for (verdict *each = state->verdicts; each < state->verdicts + state->proposals->count; each++)
        if (each->first_line <= line && line < each->end_line)
            return each;
    return NULL;
}

static void read_messages(probe *state, const char *name, char *messages, bool has_failed)
{
    bool has_blamed = false;
    const char *first_error = "the compiler failed";
    for (char *line; (line = strsep(&messages, "\n"));) {
        const char *error = strstr(line, "error: ");
        error = error ? pw_arena_strdup(&state->source->arena, error + strlen("error: ")) : NULL;
        first_error = error ? error : first_error;
        verdict *said = subject_of(state, name, line);
        state->strays += strstr(line, "loop vectorized") && !strstr(line, name);
        if (!said)
            continue;
        said->is_vectorised |= strstr(line, "loop vectorized") || strstr(line, "vectorized loop");
        said->is_refused |= strstr(line, "loop not vectorized") != NULL;
        said->error = said->error ? said->error : error;
        has_blamed |= error != NULL;
    }
    for (size_t at = 0; has_failed && !has_blamed && at < state->proposals->count; at++)
        state->verdicts[at].error = state->is_asked[at] ? first_error : NULL;
}

/* Compiles the file with the proposals that are asked about. Returns whether that succeeded. */
static bool compile(probe *state, bool as_it_was, const char *more_flags)
{
    pw_c_source *source = state->source;
    pw_arena *arena = &source->arena;
    const pw_c_flags *flags = &source->flags;
    state->strays = 0;
    memset(state->verdicts, 0, state->proposals->count * sizeof *state->verdicts);
    char *scratch = pw_make_scratch_folder(NULL);
    char *home = pw_folder_of(source->full_path);
    const char *path =
        pw_arena_format(arena, "%s/probe-%s", scratch, pw_base_name(source->full_path));
    pw_words command = {0};
    pw_array_push(&command, flags->compiler);
    pw_array_push(&command, pw_arena_format(arena, "-iquote%s", home));
    for (const pw_c_file *file = own_file(source); file && (file = file->includer);)
        pw_array_push(&command,
                      pw_arena_format(arena, "-iquote%.*s",
                                      (int)(pw_base_name(file->path) - file->path), file->path));
    pw_array_push(&command, "-O2");
    PW_EACH (word, &flags->given)
        pw_array_push(&command, *word);
    pw_add_words(&command, pw_split_shell_words(arena, more_flags));
    const char *const request[] = {flags->is_clang ? "-Rpass=loop-vectorize"
                                                   : "-fopt-info-vec-optimized",
                                   "-fno-lto",
                                   pw_c_language_flag(flags),
                                   "-S",
                                   "-o",
                                   pw_arena_format(arena, "%s.s", path),
                                   path,
                                   NULL};
    for (size_t at = 0; at < PW_COUNT_OF(request); at++)
        pw_array_push(&command, request[at]);

    pw_buffer text = {0};
    pw_buffer messages = {0};
    write_source(state, as_it_was, &text);
    static const char *const environment[] = {"LC_ALL=C", "DEPENDENCIES_OUTPUT", NULL};
    pw_process_options options = {command.items,       environment,
                                  flags->folder,       .output = &messages,
                                  .errors = &messages, .time_limit_ns = TIME_LIMIT_NS};
    pw_process_result result;
    bool compiled = scratch && pw_output_write(path, text.bytes, text.size, NULL) &&
                    pw_process_run(&options, &result, NULL) && !result.status;
    /* Clang shortens a path that starts as the working folder does. */
    read_messages(state, pw_arena_format(arena, "%s:", pw_base_name(path)),
                  pw_buffer_text(&messages), !compiled);
    if (scratch)
        pw_remove_tree(scratch);
    pw_buffer_free(&text);
    pw_buffer_free(&messages);
    pw_array_free(&command);
    free(scratch);
    free(home);
    return compiled;
}

/* GCC places a loop under a directive at its first statement, which may be inlined from a header.
 * Such a loop shows as one more stray when its proposal alone is compiled. */
static void trace_strays(const probe *state, const char *flags)
{
    size_t count = state->proposals->count;
    probe alone = {state->source, state->proposals, PW_NEW(bool, count), PW_NEW(verdict, count)};
    int usual = -1;
    for (size_t at = 0; at < count; at++) {
        if (!state->is_asked[at] || state->verdicts[at].is_vectorised)
            continue;
        if (usual < 0)
            usual = compile(&alone, false, flags) ? alone.strays : state->strays;
        alone.is_asked[at] = true;
        state->verdicts[at].is_vectorised =
            usual < state->strays && compile(&alone, false, flags) && alone.strays > usual;
        alone.is_asked[at] = false;
    }
    free(alone.is_asked);
    free(alone.verdicts);
}

/* Asks about the proposals that `is_open` picks and that need the same flags as the first of them,
 * until none is left. `settle` gets each that compiled. */
static void ask(probe *state, bool (*is_open)(const pw_proposal *), bool as_it_was,
                void (*settle)(pw_proposal **, const verdict *))
{
    pw_proposal **items = state->proposals->items;
    size_t count = state->proposals->count;
    bool *is_done = PW_NEW(bool, count + 1);
    for (const char *flags = ""; flags;) {
        flags = NULL;
        for (size_t at = 0; at < count; at++) {
            const char *own = NULL;
            if (!is_done[at] && !items[at]->reason && is_open(items[at]))
                own = as_it_was                           ? ""
                      : items[at]->options.takes_any_gain ? "-fsyntax-only -fopenmp"
                                                          : pw_proposal_flags(items[at]);
            flags = flags ? flags : own;
            state->is_asked[at] = own && pw_equal(own, flags);
        }
        bool compiled = flags && compile(state, as_it_was, flags);
        if (compiled && !as_it_was && state->strays)
            trace_strays(state, flags);
        for (size_t at = 0; at < count; at++) {
            const verdict *said = &state->verdicts[at];
            if (!state->is_asked[at] || !(compiled || said->error))
                continue;
            is_done[at] = true;
            if (said->error)
                items[at]->reason = pw_ir_format(
                    &items[at]->ir, "the new code would not compile here: %s", said->error);
            else
                settle(&items[at], said);
        }
    }
    free(is_done);
}

static bool may_be_needless(const pw_proposal *proposal)
{
    return pw_only_vectorises(&proposal->plan) && !proposal->options.takes_any_gain &&
           !proposal->options.runs_scalar;
}

static void drop_if_vectorised(pw_proposal **proposal, const verdict *said)
{
    if (said->is_vectorised)
        (*proposal)->reason = "the compiler vectorises it as it is";
}

static bool is_unconfirmed(const pw_proposal *proposal)
{
    return !proposal->is_confirmed;
}

/* A directive can itself be the obstacle, as it is to GCC around std::min. So the next plan relies
 * on the compiler's own vectoriser, and the last does without vectors. */
static pw_proposal *retreat(const pw_proposal *failed, const char *cause)
{
    pw_compiler_habits habits = pw_habits_of(&failed->raising->source.flags);
    bool needs_vectoriser = !habits.vectorises;
    pw_proposal *next;
    if (!failed->habits.fails_with_directive) {
        habits.fails_with_directive = habits.vectorises = true;
        next = pw_proposal_create(failed->raising, &failed->region, &failed->options, &habits);
        next->needs_vectoriser = needs_vectoriser;
        if (!next->reason && pw_counts_on_vectors(&next->plan))
            return next;
        pw_proposal_destroy(next);
    }
    habits.cannot_vectorise = true;
    next = pw_proposal_create(failed->raising, &failed->region, &failed->options, &habits);
    if (next->reason)
        next->reason = cause;
    return next;
}

static void confirm_or_retreat(pw_proposal **place, const verdict *said)
{
    pw_proposal *proposal = *place;
    pw_c_source *source = &proposal->raising->source;
    if (source->fortran && strstr(pw_proposal_flags(proposal), "-fopenmp-simd") &&
        pw_fortran_has_openmp_code(source)) {
        *place =
            retreat(proposal,
                    "it needs -fopenmp-simd, which would turn the project's `!$` lines into code");
        pw_proposal_destroy(proposal);
        return;
    }
    proposal->is_confirmed = proposal->options.takes_any_gain ||
                             !pw_counts_on_vectors(&proposal->plan) ||
                             (said->is_vectorised && !said->is_refused);
    if (proposal->is_confirmed)
        return;
    /* Other instructions may round otherwise, as fused multiplications and additions do. */
    if (!proposal->needs_this_cpu && !proposal->habits.has_wide_vectors &&
        !proposal->options.strict) {
        proposal->needs_this_cpu = true;
        return;
    }
    *place = retreat(proposal, "the compiler would not vectorise it, even when told that it may");
    pw_proposal_destroy(proposal);
}

enum {
    MOST_TRIES = 5
};

void pw_confirm_proposals(pw_raising *raising, pw_proposal_list *proposals)
{
    probe state = {&raising->source, proposals, PW_NEW(bool, proposals->count + 1),
                   PW_NEW(verdict, proposals->count + 1)};
    ask(&state, may_be_needless, true, drop_if_vectorised);
    for (int round = 0; round < MOST_TRIES; round++)
        ask(&state, is_unconfirmed, false, confirm_or_retreat);
    free(state.is_asked);
    free(state.verdicts);
}
