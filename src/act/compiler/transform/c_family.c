/* What transformations must know of a C or C++ file: its tokens, and its compiler's habits. */
#include <stdio.h>

#include "act/compiler/transform/proposal.h"
#include "base/files/files.h"
#include "base/text/strings.h"

static const char *locate(void *state, const pw_c_function *function, const pw_c_node *statement,
                          pw_text_range *range)
{
    pw_c_extent extent;
    pw_c_region region = {function, &function->nodes[statement->number], 1};
    const char *problem = pw_c_locate(state, &region, &extent);
    if (problem)
        return problem;
    *range = (pw_text_range){(unsigned)extent.start, (unsigned)extent.end};
    return extent.start < statement->start ? "a pragma already says how to run the loop" : NULL;
}

static pw_text_range gap_before(void *state, unsigned offset)
{
    const pw_c_token_list *tokens = &((const pw_c_source *)state)->tokens;
    return (pw_text_range){tokens->items[pw_c_token_at(tokens, offset) - 1].end, offset};
}

static pw_text_range declarator(void *state, const pw_c_node *declaration)
{
    const pw_c_token_list *tokens = &((const pw_c_source *)state)->tokens;
    size_t at = pw_c_token_at(tokens, declaration->start);
    while (pw_c_is_identifier(pw_c_word(tokens, at + 1)))
        at++;
    if (!pw_equal(pw_c_word(tokens, at + 1), "=") ||
        !pw_equal(pw_c_word(tokens, at), declaration->variable->name))
        return (pw_text_range){0};
    return (pw_text_range){declaration->start, tokens->items[at].end};
}

/* Whether the last of the flags that match either list matches the first; or `otherwise`. */
static bool is_on(const pw_c_flags *flags, const char *const *on, const char *const *off,
                  bool otherwise)
{
    PW_EACH (word, &flags->given)
        if (pw_matches_any(*word, on) || pw_matches_any(*word, off))
            otherwise = !pw_matches_any(*word, off);
    return otherwise;
}

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The tree's types lack the attribute, so one use of it in the user's files counts for all. */
static bool has_aliasing_types(const pw_c_source *source)
{
    return pw_c_find_name(source, "may_alias")->text ||
           pw_c_find_name(source, "__may_alias__")->text;
}

pw_text_reader pw_c_text_reader(pw_c_source *source)
{
    const pw_c_flags *flags = &source->flags;
    bool types_separate =
        is_on(flags, LIST("-fstrict-aliasing"), LIST("-fno-strict-aliasing"), true) &&
        !has_aliasing_types(source);
    return (pw_text_reader){source, source->text.bytes, flags->wraps, types_separate,
                            locate, gap_before,         declarator};
}

/* Where the flags are not known, they are taken to include -O2. */
pw_compiler_habits pw_habits_of(const pw_c_flags *flags)
{
    bool optimises = is_on(flags, LIST("-O*"), LIST("-O", "-O[01gsz]"), !flags->knows_flags);
    bool by_level = flags->is_clang || is_on(flags, LIST("-O*"), LIST("-O", "-O[012gsz]"), false);
    bool is_fast = is_on(flags, LIST("-Ofast", "-ffast-math"), LIST("-fno-fast-math"), false);
    bool has_openmp = is_on(flags, LIST("-[fq]openmp", "-fopenmp=*"), LIST("-fno-openmp"), false);
    return (pw_compiler_habits){
        .optimises = optimises,
        .vectorises = is_on(flags, LIST("-ftree-vectorize", "-ftree-loop-vectorize"),
                            LIST("-fno-*vectorize"), by_level),
        .reorders_sums = is_on(flags, LIST("-fassociative-math", "-funsafe-math-optimizations"),
                               LIST("-fno-associative-math"), is_fast),
        .sets_errno = is_on(flags, LIST("-fmath-errno"), LIST("-fno-math-errno"),
                            !is_fast && flags->language != PW_SOURCE_FORTRAN),
        .obeys_simd = is_on(flags, LIST("-fopenmp-simd"), LIST("-fno-openmp-simd"), has_openmp),
        .obeys_parallel = has_openmp,
        .has_wide_vectors = is_on(flags, LIST("-march=*", "-mavx*"),
                                  LIST("-march=x86-64", "-march=x86-64-v2"), false),
    };
}

static bool holds_word(pw_c_source *source, size_t start, size_t end, const char *word)
{
    const pw_c_token_list *tokens = &source->tokens;
    for (size_t at = pw_c_token_at(tokens, start), last = pw_c_token_at(tokens, end); at < last;
         at++)
        if (pw_c_macro_holds(source, tokens->items[at].word, word))
            return true;
    return false;
}

/* A program learns of an error in libm only by clearing errno first. */
static bool clears_errno(const char *path)
{
    pw_buffer text = {0};
    bool clears = false;
    pw_read_file(path, &text, NULL);
    for (const char *at = pw_buffer_text(&text); !clears && (at = strstr(at, "errno")); at++) {
        char digit = 0;
        clears = sscanf(at, "errno = %c", &digit) == 1 && digit == '0';
    }
    pw_buffer_free(&text);
    return clears;
}

bool pw_may_read_errno(pw_c_source *source)
{
    PW_EACH (file, &source->files)
        for (size_t at = 0; at < (*file)->tokens.count; at++)
            if (pw_equal(pw_c_word(&(*file)->tokens, at), "errno") &&
                !pw_equal(pw_c_word(&(*file)->tokens, at + 1), "."))
                return true;
    if (source->fortran || source->knows_errno_users)
        return source->has_errno_users;
    pw_words *paths = &source->flags.other_files;
    if (!paths->count)
        pw_c_list_project(&source->arena, source->full_path, paths);
    source->knows_errno_users = true;
    PW_EACH (path, paths)
        source->has_errno_users = source->has_errno_users || clears_errno(*path);
    return source->has_errno_users;
}

/* New threads would have copies of their own of thread-local variables. */
bool pw_can_take_threads(pw_c_source *source, const pw_c_function *function)
{
    for (const char *const *word =
             LIST("_Thread_local", "__thread", "thread_local", "threadprivate");
         *word; word++)
        if (pw_c_find_name(source, *word)->text)
            return false;
    return !holds_word(source, function->body->start, function->body->end, "omp");
}

bool pw_stands_in_braces(const pw_c_node *statement)
{
    return statement->parent->kind == PW_C_BLOCK && !statement->parent->is_synthetic;
}

/* Loops that are the whole body of another statement need braces, which open on its line. */
static void take_in_line_end(pw_proposal *proposal)
{
    pw_c_source *source = &proposal->raising->source;
    const pw_c_node *outer = proposal->region.statements[0]->parent;
    size_t start = proposal->extent.start;
    const pw_c_token *before = &source->tokens.items[pw_c_token_at(&source->tokens, start) - 1];
    const char *gap = source->text.bytes + before->end;
    outer = outer->kind == PW_C_BLOCK && outer->is_synthetic ? outer->parent : outer;
    if (outer->kind == PW_C_BLOCK || outer->kind == PW_C_LABEL || before->in_directive ||
        before->end + strspn(gap, " \t\r\n") != start || !memchr(gap, '\n', start - before->end))
        return;
    pw_text_range header = {outer->start, outer->start};
    proposal->outer_margin = pw_layout_of(&proposal->ir, source->text.bytes, header).margin;
    proposal->extent.start = before->end;
}

const char *pw_check_c_text(pw_proposal *proposal)
{
    pw_c_source *source = &proposal->raising->source;
    const pw_c_extent *extent = &proposal->extent;
    const char *problem = pw_c_locate(source, &proposal->region, &proposal->extent);
    if (problem)
        return problem;
    if (holds_word(source, extent->start, extent->end, "pragma"))
        return "a pragma already says how to run a loop in it";
    const pw_c_token_list *tokens = &source->tokens;
    for (size_t at = pw_c_token_at(tokens, extent->start); at < pw_c_token_at(tokens, extent->end);
         at++)
        if (tokens->items[at].in_directive)
            return "it holds a preprocessor directive; move that outside";
    if (holds_word(source, extent->start, extent->end, "__LINE__") ||
        holds_word(source, extent->start, extent->end, "__COUNTER__"))
        return "it uses __LINE__ or __COUNTER__, whose value would change";
    if (source->flags.is_c89 && pw_took_step(&proposal->plan, PW_STEP_TILING))
        return "tiles need C99; compile the file with -std=c99 or later";
    if (source->flags.is_c89 && pw_tests_rows(&proposal->guard))
        return "the test of its rows needs C99; compile the file with -std=c99 or later";
    take_in_line_end(proposal);
    return pw_c_check_reliance(source, &proposal->region, extent->end);
}
