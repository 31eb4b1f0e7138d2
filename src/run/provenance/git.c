/* The commit of the working folder, and whether tracked files differ from it. */
#include <string.h>
#include <unistd.h>

#include "base/system/process.h"
#include "base/text/strings.h"
#include "run/provenance/parts.h"

#define GIT_TIME_LIMIT_NS INT64_C(1000000000)

/* Spares the start of a process where there is plainly no repository. */
static bool is_in_repository(const char *start)
{
    char *folder = pw_strdup(start);
    bool found = false;
    for (char *end = strchr(folder, '\0'); end && !found; end = strrchr(folder, '/')) {
        *end = '\0';
        char *path = pw_format("%s/.git", folder);
        found = access(path, F_OK) == 0;
        free(path);
    }
    free(folder);
    return found;
}

static bool run_git(const char *folder, const char *const *arguments, pw_buffer *output)
{
    pw_buffer errors = {0};
    pw_process_options options = {.arguments = arguments,
                                  .folder = folder,
                                  .output = output,
                                  .errors = &errors,
                                  .time_limit_ns = GIT_TIME_LIMIT_NS,
                                  .makes_no_files = true};
    pw_process_result result;
    output->size = 0;
    bool succeeded = pw_process_run(&options, &result, NULL) && result.status == 0;
    pw_buffer_free(&errors);
    return succeeded;
}

static void add_status(pw_writer *writer, char *lines)
{
    static const char commit[] = "# branch.oid ";
    static const char branch[] = "# branch.head ";
    bool dirty = false;
    for (char *line; (line = strsep(&lines, "\n"));) {
        if (pw_starts_with(line, commit) && !strchr(line, '('))
            pw_writer_provenance(writer, "git.commit", pw_text_value(line + strlen(commit)));
        else if (pw_starts_with(line, branch))
            pw_writer_provenance(writer, "git.branch", pw_text_value(line + strlen(branch)));
        dirty |= *line != '\0' && *line != '#';
    }
    pw_writer_provenance(writer, "git.dirty", pw_integer(dirty));
}

void pw_provenance_git(pw_writer *writer, const char *folder)
{
    static const char *const status[] = {"git",
                                         "--no-optional-locks",
                                         "-c",
                                         "core.fsmonitor=false",
                                         "status",
                                         "--porcelain=v2",
                                         "--branch",
                                         "--no-ahead-behind",
                                         "--untracked-files=no",
                                         NULL};
    static const char *const commit_only[] = {"git", "rev-parse", "HEAD", NULL};
    if (!is_in_repository(folder))
        return;
    /* The ranks of a large job would all scan the same shared folder. */
    pw_buffer output = {0};
    if (pw_job_place_here().rank < 16 && run_git(folder, status, &output))
        add_status(writer, pw_buffer_text(&output));
    else if (run_git(folder, commit_only, &output))
        pw_writer_provenance(writer, "git.commit", pw_text_value(pw_trim(pw_buffer_text(&output))));
    pw_buffer_free(&output);
}
