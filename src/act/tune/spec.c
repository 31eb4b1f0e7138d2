/* Reads a tuning file. */
#include "act/tune/spec.h"

#include <strings.h>

#include "act/tune/builds.h"
#include "base/text/strings.h"

const char *const pw_strategy_names[] = {"model", "random", "exhaustive", NULL};

/* About thirty years: beyond it nanoseconds overflow. */
static const double LONGEST_SECONDS = 1e9;

static bool is_given(const pw_yaml *node)
{
    return node && node->kind != PW_YAML_NULL;
}

static bool read_text(pw_spec *spec, const pw_yaml *map, const char *key, const char **text,
                      pw_error *error)
{
    const pw_yaml *node = pw_yaml_find(map, key);
    if (node && !pw_yaml_expect(node, PW_YAML_SCALAR, error))
        return false;
    if (node && !*node->text)
        return pw_yaml_fail(node, error, "the text is empty");
    if (node)
        *text = pw_arena_strdup(&spec->space.storage, node->text);
    return true;
}

/* A list is several commands, and not one command's arguments, if it starts with a list or a line
 * with spaces. In quotes that could be a program's path, so then every item must be such a line. */
static bool is_several_commands(const pw_yaml *node)
{
    if (node->kind != PW_YAML_LIST || node->count == 0)
        return false;
    size_t lines = 0;
    for (size_t i = 0; i < node->count; i++)
        lines += strchr(node->children[i].text, ' ') != NULL;
    const pw_yaml *first = &node->children[0];
    return first->kind == PW_YAML_LIST || lines == node->count ||
           (strchr(first->text, ' ') && !first->is_quoted);
}

static bool read_build(pw_spec *spec, const pw_yaml *node, pw_error *error)
{
    if (!is_given(node))
        return true;
    bool several = is_several_commands(node);
    for (size_t i = 0; i < (several ? node->count : 1); i++)
        if (!pw_template_read(pw_array_add(&spec->build), several ? &node->children[i] : node,
                              &spec->space, error))
            return false;
    return true;
}

static bool read_check(pw_spec *spec, const pw_yaml *node, pw_error *error)
{
    static const char *const keys[] = {"contains", NULL};
    if (!is_given(node))
        return true;
    if (node->kind != PW_YAML_MAP)
        return pw_template_read(&spec->check, node, &spec->space, error);
    return pw_yaml_check_keys(node, keys, error) && pw_yaml_require(node, "contains", error) &&
           read_text(spec, node, "contains", &spec->expected_output, error);
}

static bool read_environment(pw_spec *spec, const pw_yaml *node, pw_error *error)
{
    if (!is_given(node))
        return true;
    if (!pw_yaml_expect(node, PW_YAML_MAP, error))
        return false;
    for (size_t i = 0; i < node->count; i++) {
        const pw_yaml *variable = &node->children[i];
        const char *value = NULL;
        if (!*variable->key || strpbrk(variable->key, "={}"))
            return pw_yaml_fail(variable, error, "this is not the name of a variable");
        if (!pw_template_read_word(&value, variable, &spec->space, error))
            return false;
        pw_array_push(&spec->environment,
                      pw_arena_format(&spec->space.storage, "%s=%s", variable->key, value));
    }
    return true;
}

static bool read_objective(pw_spec *spec, const pw_yaml *node, pw_error *error)
{
    static const char *const keys[] = {"counter", "region", "value", "printed", NULL};
    pw_objective *objective = &spec->objective;
    if (!is_given(node) || strcasecmp(node->text, "time") == 0)
        return true;
    if (node->kind != PW_YAML_MAP)
        return pw_yaml_fail(node, error,
                            "expected time, {counter: EVENT}, {region: NAME}, {value: NAME} or "
                            "{printed: TEXT}");
    if (!pw_yaml_check_keys(node, keys, error) ||
        !read_text(spec, node, "counter", &objective->counter, error) ||
        !read_text(spec, node, "region", &objective->region, error) ||
        !read_text(spec, node, "value", &objective->value, error) ||
        !read_text(spec, node, "printed", &objective->printed, error))
        return false;
    if ((objective->value || objective->printed) && node->count > 1)
        return pw_yaml_fail(node, error, "only counter and region can be given together");
    return true;
}

static bool read_seconds(const pw_yaml *root, const char *key, double *seconds, pw_error *error)
{
    const pw_yaml *node = pw_yaml_find(root, key);
    if (!pw_yaml_quantity(node, PW_SECONDS, seconds, error))
        return false;
    return !is_given(node) || (*seconds >= 1e-6 && *seconds < LONGEST_SECONDS) ||
           pw_yaml_fail(node, error, "expected a time above 0, such as 30s or 10min");
}

static bool read_search(pw_spec *spec, const pw_yaml *root, pw_error *error)
{
    static const char *const goals[] = {"minimize", "maximize", NULL};
    int goal = 0;
    int strategy = PW_STRATEGY_MODEL;
    const pw_yaml *precision = pw_yaml_find(root, "precision");
    bool read =
        pw_yaml_choice(pw_yaml_find(root, "goal"), goals, &goal, error) &&
        pw_yaml_choice(pw_yaml_find(root, "search"), pw_strategy_names, &strategy, error) &&
        pw_yaml_integer(pw_yaml_find(root, "seed"), 0, INT64_MAX, &spec->seed, error) &&
        pw_yaml_integer(pw_yaml_find(root, "max_configurations"), 1, INT32_MAX,
                        &spec->configuration_limit, error) &&
        pw_yaml_integer(pw_yaml_find(root, "max_repeats"), 1, 1000, &spec->repeat_limit, error) &&
        pw_yaml_quantity(precision, PW_RATIO, &spec->precision, error) &&
        read_seconds(root, "time_limit", &spec->time_limit_s, error) &&
        read_seconds(root, "timeout", &spec->timeout_s, error) &&
        read_seconds(root, "build_timeout", &spec->build_timeout_s, error);
    spec->objective.maximize = goal == 1;
    spec->strategy = (pw_strategy)strategy;
    if (read && (spec->precision < 0 || spec->precision >= 1))
        return pw_yaml_fail(precision, error, "expected a share below 1, such as 2%%");
    return read;
}

static bool check_all_used(const pw_spec *spec, const pw_yaml *parameters, pw_error *error)
{
    const pw_space *space = &spec->space;
    for (size_t i = 0; i < space->parameters.count; i++) {
        bool used = pw_template_uses(&spec->run, space, i) ||
                    pw_template_uses(&spec->environment, space, i);
        PW_EACH (command, &spec->build)
            used = used || pw_template_uses(command, space, i);
        if (!used && space->parameters.items[i].count > 1)
            return pw_yaml_fail(&parameters->children[i], error,
                                "it would change nothing, since {%s} is nowhere in build, run or "
                                "environment",
                                space->parameters.items[i].name);
    }
    return true;
}

/* FNV-1a, which will not change, since runs store the result. The final NUL is hashed too. */
static void mix(uint64_t *hash, const char *text)
{
    text = text ? text : "";
    do
        *hash = (*hash ^ (unsigned char)*text) * 0x100000001b3U;
    while (*text++);
}

static void mix_command(uint64_t *hash, const pw_template *command)
{
    PW_EACH (word, command)
        mix(hash, *word);
    mix(hash, "\n");
}

static uint64_t fingerprint_of(const pw_spec *spec)
{
    uint64_t hash = 0xcbf29ce484222325U;
    PW_EACH (command, &spec->build)
        mix_command(&hash, command);
    mix_command(&hash, &spec->run);
    mix_command(&hash, &spec->check);
    mix_command(&hash, &spec->environment);
    mix(&hash, spec->expected_output);
    mix(&hash, spec->objective.counter);
    mix(&hash, spec->objective.region);
    mix(&hash, spec->objective.value);
    mix(&hash, spec->objective.printed);
    return hash;
}

bool pw_spec_read(pw_spec *spec, const pw_yaml *root, pw_error *error)
{
    static const char *const keys[] = {"version",     "parameters",
                                       "constraints", "baseline",
                                       "build",       "run",
                                       "check",       "environment",
                                       "objective",   "goal",
                                       "search",      "seed",
                                       "max_repeats", "max_configurations",
                                       "precision",   "time_limit",
                                       "timeout",     "build_timeout",
                                       NULL};
    *spec = (pw_spec){
        .folder = ".", .seed = 1, .repeat_limit = 8, .precision = 0.02, .build_timeout_s = 3600};
    int64_t version = 1;
    bool read = pw_yaml_check_keys(root, keys, error) &&
                pw_yaml_integer(pw_yaml_find(root, "version"), 1, 1, &version, error) &&
                pw_space_read(&spec->space, root, error) &&
                read_build(spec, pw_yaml_find(root, "build"), error) &&
                pw_yaml_require(root, "run", error) &&
                pw_template_read(&spec->run, pw_yaml_find(root, "run"), &spec->space, error) &&
                read_check(spec, pw_yaml_find(root, "check"), error) &&
                read_environment(spec, pw_yaml_find(root, "environment"), error) &&
                read_objective(spec, pw_yaml_find(root, "objective"), error) &&
                read_search(spec, root, error) &&
                check_all_used(spec, pw_yaml_find(root, "parameters"), error);
    if (read) {
        spec->fingerprint = fingerprint_of(spec);
        pw_force_rebuilds(spec);
    }
    return read;
}

bool pw_spec_load(pw_spec *spec, const char *path, pw_error *error)
{
    *spec = (pw_spec){0};
    pw_yaml *root = pw_yaml_load(path, error);
    if (!root)
        return false;
    bool read = pw_spec_read(spec, root, error);
    pw_yaml_destroy(root);
    spec->path = pw_arena_strdup(&spec->space.storage, path);
    char *folder = pw_folder_of(path);
    spec->folder = pw_arena_strdup(&spec->space.storage, folder);
    free(folder);
    return read;
}

void pw_spec_free(pw_spec *spec)
{
    PW_EACH (command, &spec->build)
        pw_array_free(command);
    pw_array_free(&spec->build);
    pw_array_free(&spec->run);
    pw_array_free(&spec->check);
    pw_array_free(&spec->environment);
    pw_space_free(&spec->space);
}

char *pw_objective_name(const pw_objective *objective)
{
    const char *what = objective->counter ? objective->counter : "time";
    if (objective->value || objective->printed)
        return pw_strdup(objective->value ? objective->value : objective->printed);
    return objective->region ? pw_format("%s in %s", what, objective->region) : pw_strdup(what);
}
