/* Tells a compiler from other programs, and a call that links from one that does not. */
#include "act/experiment/compilers/calls.h"

#include "base/containers/words.h"
#include "base/files/files.h"
#include "base/text/escape.h"
#include "base/text/patterns.h"
#include "base/text/strings.h"

/* A driver's name may have a target before it and a version after: x86_64-linux-gnu-gcc-12. */
#define DRIVER(names) "?(*-)@(" names ")?(-+([0-9.]))"
#define C_NAMES "cc|gcc|clang|icx|icc|nvc"
#define CXX_NAMES "[cg]++|clang++|icpx|icpc|nvc++"
#define FORTRAN_NAMES "gfortran|flang|flang-new|ifx|ifort|nvfortran"

bool pw_is_compiler(const char *program)
{
    return pw_matches(DRIVER(C_NAMES "|" CXX_NAMES "|" FORTRAN_NAMES), pw_base_name(program));
}

/* Clang is one program, which takes its language from the name that it is called by. */
static pw_compiler_language language_of(const char *program, const char *name)
{
    if (pw_matches(DRIVER(FORTRAN_NAMES), pw_base_name(program)))
        return PW_COMPILES_FORTRAN;
    bool is_cxx = pw_matches(DRIVER(CXX_NAMES), pw_base_name(program)) ||
                  pw_matches(DRIVER(CXX_NAMES), pw_base_name(name));
    return is_cxx ? PW_COMPILES_CXX : PW_COMPILES_C;
}

static bool has_argument(const pw_observed_call *call, const char *pattern)
{
    for (const char **word = call->arguments + 1; *word; word++)
        if (pw_matches(pattern, *word))
            return true;
    return false;
}

static const char **finish(pw_words *list, pw_arena *storage)
{
    pw_array_push(list, NULL);
    const char **words = pw_arena_copy(storage, list->items, list->count * sizeof *list->items);
    pw_array_free(list);
    return words;
}

static char *path_from(const char *folder, const char *path)
{
    return *path == '/' ? pw_strdup(path) : pw_format("%s/%s", folder, path);
}

static bool add_response_file(pw_words *list, const char *folder, const char *name,
                              pw_arena *storage)
{
    char *path = path_from(folder, name);
    pw_buffer text = {0};
    bool is_read = pw_is_regular_file(path) && pw_read_file(path, &text, NULL);
    for (char *at = pw_buffer_text(&text); (at = strpbrk(at, "\t\r\n"));)
        *at = ' ';
    pw_add_words(list, pw_split_shell_words(storage, pw_buffer_text(&text)));
    pw_buffer_free(&text);
    free(path);
    return is_read;
}

/* The compiler searches these folders as if the flag named each, after those that flags do name. */
static void add_search_path(pw_words *list, const char *const *environment, const char *variable,
                            const char *flag, pw_arena *storage)
{
    const char *start = pw_arena_format(storage, "%s=", variable);
    while (*environment && !pw_starts_with(*environment, start))
        environment++;
    if (!*environment || pw_equal(*environment, start))
        return;
    char *rest = pw_arena_strdup(storage, *environment + strlen(start));
    for (const char *folder; (folder = strsep(&rest, ":"));)
        pw_array_push(list, pw_arena_format(storage, "%s%s", flag, *folder ? folder : "."));
}

void pw_observed_call_set_arguments(pw_observed_call *call, const char *const *words,
                                    const char *const *environment, pw_arena *storage)
{
    bool is_cxx = language_of(call->program, words[0]) == PW_COMPILES_CXX;
    pw_words list = {0};
    for (; *words; words++)
        if (**words != '@' || !add_response_file(&list, call->folder, *words + 1, storage))
            pw_array_push(&list, *words);
    add_search_path(&list, environment, "CPATH", "-I", storage);
    add_search_path(&list, environment, is_cxx ? "CPLUS_INCLUDE_PATH" : "C_INCLUDE_PATH",
                    "-isystem", storage);
    call->arguments = finish(&list, storage);
}

const char **pw_change_compiler_call(const pw_observed_call *call, const char *const *words,
                                     const pw_compiler_changes *changes, const char **program,
                                     pw_arena *storage)
{
    const char *replacement = changes->compilers[language_of(call->program, words[0])];
    /* A library added to `cc -v` would make it link. Clang's -cc1 takes other flags. */
    bool takes_flags = has_argument(call, "@(-|[!-]*)") && !has_argument(call, "-cc1*");
    bool links = takes_flags && !has_argument(call, "-@(c|S|E|M|MM|r|fsyntax-only)");
    if (!replacement && !(takes_flags && changes->flags) && !(links && changes->link_flags))
        return NULL;
    pw_words list = {0};
    pw_array_push(&list, replacement ? replacement : words[0]);
    pw_add_words(&list, words + 1);
    pw_add_words(&list, takes_flags ? changes->flags : NULL);
    pw_add_words(&list, links ? changes->link_flags : NULL);
    *program = replacement ? replacement : call->program;
    return finish(&list, storage);
}

bool pw_observed_call_reads(const pw_observed_call *call, const char *source)
{
    bool found = false;
    for (const char **word = call->arguments + 1; *word && !found; word++) {
        if (**word == '-')
            continue;
        char *path = path_from(call->folder, *word);
        char *real = realpath(path, NULL);
        found = pw_equal(real, source);
        free(real);
        free(path);
    }
    return found;
}

static void pack_text(pw_buffer *packed, const char *text)
{
    pw_buffer_add(packed, text, strlen(text) + 1);
}

void pw_observed_call_pack(const pw_observed_call *call, pw_buffer *packed)
{
    size_t count = 0;
    while (call->arguments[count])
        count++;
    pw_buffer_add(packed, &count, sizeof count);
    pack_text(packed, call->program);
    pack_text(packed, call->folder);
    for (size_t i = 0; i < count; i++)
        pack_text(packed, call->arguments[i]);
}

static const char *unpack_text(const char **position, pw_arena *storage)
{
    const char *text = pw_arena_strdup(storage, *position);
    *position += strlen(text) + 1;
    return text;
}

void pw_compiler_calls_unpack(pw_compiler_calls *calls, const pw_buffer *packed)
{
    for (const char *at = packed->bytes; at < packed->bytes + packed->size;) {
        size_t count;
        memcpy(&count, at, sizeof count);
        at += sizeof count;
        pw_observed_call *call = pw_array_add(&calls->list);
        call->program = unpack_text(&at, &calls->storage);
        call->folder = unpack_text(&at, &calls->storage);
        call->arguments = PW_ARENA_NEW(&calls->storage, const char *, count + 1);
        for (size_t i = 0; i < count; i++)
            call->arguments[i] = unpack_text(&at, &calls->storage);
    }
}

void pw_compiler_calls_free(pw_compiler_calls *calls)
{
    pw_array_free(&calls->list);
    pw_arena_free(&calls->storage);
}
