/* Chooses the loops that are worth replacing, and writes them as one patch. */
#include "act/advise/steps.h"
#include "base/files/files.h"
#include "base/text/escape.h"
#include "base/text/patterns.h"
#include "base/text/strings.h"

/* Of the whole program, for one loop to be worth touching. */
static const double LEAST_PATCHED_SPEEDUP = 1.01;
/* And of the loop alone: a smaller gain is within the error of its prediction. */
static const double LEAST_LOOP_SPEEDUP = 1.3;

static const char *below(const char *folder, const char *path)
{
    size_t length = pw_equal(folder, "/") ? 0 : strlen(folder);
    if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

const char *pw_path_in_project(const pw_advice *advice, const char *path)
{
    return advice->folder && *path ? below(advice->folder, path) : NULL;
}

static const char *parent_of(pw_advice *advice, const char *path)
{
    char *parent = pw_folder_of(path);
    const char *kept = pw_advice_text(advice, "%s", parent);
    free(parent);
    return kept;
}

/* Whether the compiler reached the source by going down from the folder, perhaps through a link. */
static bool is_reached_from(pw_advice *advice, const char *folder, const pw_hot_source *source)
{
    bool is_reached = below(folder, source->path);
    const char *path = source->named_path;
    while (!is_reached && !pw_matches("@(|.|..|/)", pw_base_name(path))) {
        path = parent_of(advice, path);
        char *real = realpath(path, NULL);
        is_reached = pw_equal(real, folder);
        free(real);
    }
    return is_reached;
}

static void take_in(pw_advice *advice, const pw_hot_source *source)
{
    if (!advice->folder)
        advice->folder =
            source->build_folder ? source->build_folder : parent_of(advice, source->path);
    while (!is_reached_from(advice, advice->folder, source))
        advice->folder = parent_of(advice, advice->folder);
}

/* Where the program was built; or above that, if its sources lie outside, as beside `build`.
 * A link does not move it: other projects may share the file, and `patch` does not follow links. */
void pw_choose_folder(pw_advice *advice)
{
    if (advice->options->folder) {
        char *real = realpath(advice->options->folder, NULL);
        advice->folder = pw_advice_text(advice, "%s", real ? real : advice->options->folder);
        free(real);
        return;
    }
    const pw_hot_loop *hottest = NULL;
    PW_EACH (loop, &advice->loops) {
        if (pw_loop_is_raised(loop))
            take_in(advice, loop->source);
        if (loop->source && pw_is_regular_file(loop->source->path) &&
            (!hottest || loop->time_ns > hottest->time_ns))
            hottest = loop;
    }
    if (!advice->folder && hottest) /* It may yet be built, to learn its flags. */
        take_in(advice, hottest->source);
}

static bool is_patched(const pw_advice *advice, const pw_nest *nest)
{
    bool found = false;
    PW_EACH (placed, &advice->patched)
        found |= placed->nest == nest;
    return found;
}

bool pw_blas_gains(const pw_hot_loop *loop)
{
    const pw_device_time *host = loop->devices.items;
    return loop->devices.count && !loop->gives_way && host->speedup >= LEAST_PATCHED_SPEEDUP &&
           loop->elapsed_ns >= LEAST_LOOP_SPEEDUP * host->time.seconds * 1e9;
}

static void choose_raised_nests(pw_advice *advice)
{
    double new_total_ns = advice->elapsed_ns;
    bool is_predicted = !advice->patched.count;
    PW_EACH (loop, &advice->loops) {
        loop->is_patched = loop->transformed != NULL;
        if (!pw_blas_gains(loop) || !pw_path_in_project(advice, loop->source->path))
            continue;
        loop->is_patched = true;
        pw_array_push(&advice->patched, (pw_placed_nest){loop->source, loop->nest});
        new_total_ns += loop->devices.items[0].time.seconds * 1e9 - loop->elapsed_ns;
        is_predicted &= pw_has_sound_times(loop);
    }
    advice->patch_speedup =
        is_predicted && new_total_ns > 0 ? advice->elapsed_ns / new_total_ns : 1;
}

/* Adds the words of `more` that the list lacks. Either may be NULL. */
static const char *with_flags(pw_advice *advice, const char *list, const char *more)
{
    for (const char **word = pw_split_shell_words(&advice->findings.storage, more ? more : "");
         *word; word++)
        if (!list)
            list = *word;
        else if (!strstr(pw_advice_text(advice, " %s ", list),
                         pw_advice_text(advice, " %s ", *word)))
            list = pw_advice_text(advice, "%s %s", list, *word);
    return list;
}

static void add_needs(pw_advice *advice, const pw_nest *nest, pw_change *change)
{
    const pw_transformation *done = nest->transformation;
    change->flags = with_flags(advice, change->flags, done ? done->flags : NULL);
    change->link_flags =
        with_flags(advice, change->link_flags, done ? done->link_flags : "-lopenblas");
}

void pw_write_patch(pw_advice *advice)
{
    choose_raised_nests(advice);
    PW_EACH (placed, &advice->patched)
        add_needs(advice, placed->nest, &advice->patch_needs);
    PW_EACH (each, &advice->sources) {
        pw_hot_source *source = *each;
        for (size_t i = 0;
             source->raising && i < advice->raiser->pw_raising_nest_count(source->raising); i++)
            if (!is_patched(advice, advice->raiser->pw_raising_nest(source->raising, i)))
                advice->raiser->pw_raising_keep_original(source->raising, i);
        PW_EACH (loop, &advice->loops)
            source->is_outside |=
                loop->source == source && loop->nest && !pw_path_in_project(advice, source->path);
        PW_EACH (placed, &advice->patched)
            source->is_patched |= placed->source == source;
        if (source->is_patched)
            advice->raiser->pw_raising_write_diff(
                source->raising, NULL, pw_path_in_project(advice, source->path), &advice->patch);
    }
}

pw_change pw_change_of(pw_advice *advice, const pw_hot_source *source, const pw_nest *nest)
{
    pw_buffer patch = {0};
    advice->raiser->pw_raising_write_diff(source->raising, nest,
                                          pw_path_in_project(advice, source->path), &patch);
    pw_change change = {pw_advice_text(advice, "%s", pw_buffer_text(&patch))};
    pw_buffer_free(&patch);
    PW_EACH (placed, &advice->patched)
        if (placed->nest == nest ||
            (placed->source == source && placed->nest->transformation && nest->transformation))
            add_needs(advice, placed->nest, &change);
    return change;
}
