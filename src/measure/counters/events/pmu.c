/* Events of the form PMU/TERMS/, encoded by the descriptions that the kernel publishes. */
#include <errno.h>
#include <glob.h>
#include <unistd.h>

#include "base/files/files.h"
#include "base/system/cpu.h"
#include "base/text/strings.h"
#include "measure/counters/events/catalog.h"

static const char KERNEL_ROOT[] = "/sys/bus/event_source/devices";

/* The trimmed text of FOLDER/KIND/NAME, for the caller to free, or NULL. */
static char *read_description(const char *folder, const char *kind, const char *name)
{
    char *path = pw_format("%s/%s/%s", folder, kind, name);
    pw_buffer contents = {0};
    pw_error ignored;
    char *text = NULL;
    if (pw_read_file(path, &contents, &ignored))
        text = pw_strdup(pw_trim(pw_buffer_text(&contents)));
    pw_buffer_free(&contents);
    free(path);
    return text;
}

static __u64 *find_field(struct perf_event_attr *attributes, const char *name)
{
    if (pw_equal(name, "config"))
        return &attributes->config;
    if (pw_equal(name, "config1"))
        return &attributes->config1;
    return pw_equal(name, "config2") ? &attributes->config2 : NULL;
}

/* Spreads `value` over the bits that a format such as "config:0-7,32-35" names. */
static bool place_bits(char *format, uint64_t value, struct perf_event_attr *attributes)
{
    __u64 *field = find_field(attributes, strsep(&format, ":"));
    for (char *range = NULL; field && (range = strsep(&format, ","));) {
        unsigned long first = strtoul(range, &range, 10);
        unsigned long last = *range == '-' ? strtoul(range + 1, NULL, 10) : first;
        for (unsigned long bit = first; bit <= last && bit < 64; bit++, value >>= 1)
            *field = (*field & ~(1ULL << bit)) | (value & 1) << bit;
    }
    return field && value == 0;
}

bool pw_raw_encode(const char *name, struct perf_event_attr *attributes)
{
    const char *digits = name + (pw_starts_with(name, "r0x") ? 3 : 1);
    if (*name != 'r' || !*digits || strlen(digits) > 16 ||
        digits[strspn(digits, "0123456789abcdefABCDEF")])
        return false;
    attributes->type = PERF_TYPE_RAW;
    attributes->config = strtoull(digits, NULL, 16);
    return true;
}

static bool apply_term(const char *folder, const char *key, const char *text,
                       struct perf_event_attr *attributes, pw_error *error)
{
    char *end = NULL;
    errno = 0;
    uint64_t value = text ? strtoull(text, &end, 0) : 1;
    if (text && (errno || end == text || *end))
        return pw_fail(error, PW_ERROR_USAGE, "'%s' is not a number, in the term '%s'", text, key);
    struct perf_event_attr raw;
    if (!text && pw_raw_encode(key, &raw)) {
        attributes->config = raw.config;
        return true;
    }
    __u64 *field = find_field(attributes, key);
    if (field) {
        *field = value;
        return true;
    }
    char *format = read_description(folder, "format", key);
    if (!format)
        return pw_fail(error, PW_ERROR_USAGE, "'%s' is in neither %s/events nor %s/format", key,
                       folder, folder);
    bool placed = place_bits(format, value, attributes);
    free(format);
    return placed || pw_fail(error, PW_ERROR_USAGE, "the value of '%s' has too many bits", key);
}

/* A term with no value may be a named event, which stands for further terms. */
static char *expand_named_events(const char *folder, const char *terms)
{
    pw_buffer expanded = {0};
    char *copy = pw_strdup(terms);
    for (char *rest = copy, *term = NULL; (term = strsep(&rest, ","));) {
        char *meaning = strchr(term, '=') ? NULL : read_description(folder, "events", term);
        pw_buffer_printf(&expanded, "%s,", meaning ? meaning : term);
        free(meaning);
    }
    free(copy);
    return pw_buffer_take(&expanded);
}

static bool apply_terms(const char *folder, const char *terms, struct perf_event_attr *attributes,
                        pw_error *error)
{
    char *expanded = expand_named_events(folder, terms);
    bool applied = true;
    for (char *rest = expanded, *value = NULL; applied && (value = strsep(&rest, ","));) {
        const char *key = pw_trim(strsep(&value, "="));
        if (*key)
            applied = apply_term(folder, key, value, attributes, error);
    }
    free(expanded);
    return applied;
}

/* As in cpu_atom/cycles/: a portable event on one kind of core, whose PMU goes in the high bits. */
static bool encode_portable(const char *folder, const char *name,
                            struct perf_event_attr *attributes)
{
    char *own = read_description(folder, "events", name);
    struct perf_event_attr portable = {0};
    bool found = !own && pw_portable_encode(name, &portable) && portable.type != PERF_TYPE_SOFTWARE;
    free(own);
    if (found) {
        uint64_t pmu = attributes->type == PERF_TYPE_RAW ? 0 : attributes->type;
        attributes->config = portable.config | pmu << PERF_PMU_TYPE_SHIFT;
        attributes->type = portable.type;
    }
    return found;
}

bool pw_pmu_encode(const char *root, const char *pmu, const char *terms,
                   struct perf_event_attr *attributes, pw_error *error)
{
    root = root ? root : KERNEL_ROOT;
    char *type = read_description(root, pmu, "type");
    if (!type)
        return pw_fail(error, PW_ERROR_USAGE, "this machine has no PMU named '%s' in %s", pmu,
                       root);
    attributes->type = (uint32_t)strtoul(type, NULL, 10);
    free(type);
    char *folder = pw_format("%s/%s", root, pmu);
    bool applied =
        encode_portable(folder, terms, attributes) || apply_terms(folder, terms, attributes, error);
    free(folder);
    return applied;
}

void pw_pmu_visit(pw_event_visitor *visit, void *context)
{
    char *pattern = pw_format("%s/*/events/*", KERNEL_ROOT);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *pmu = found.gl_pathv[i] + sizeof KERNEL_ROOT;
        const char *event = pw_base_name(pmu);
        if (strchr(event, '.')) /* NAME.unit and NAME.scale describe an event. */
            continue;
        char *name = pw_format("%.*s/%s/", (int)strcspn(pmu, "/"), pmu, event);
        visit(context, PW_EVENT_PMU, name, "");
        free(name);
    }
    globfree(&found);
    free(pattern);
}

/* The PMU of the first path under the kernel's root that matches, or NULL. */
static char *find_pmu(const char *relative_pattern)
{
    char *pattern = pw_format("%s/%s", KERNEL_ROOT, relative_pattern);
    glob_t found = {0};
    char *pmu = NULL;
    if (glob(pattern, GLOB_BRACE, NULL, &found) == 0) {
        const char *rest = found.gl_pathv[0] + sizeof KERNEL_ROOT;
        pmu = pw_strndup(rest, strcspn(rest, "/"));
    }
    globfree(&found);
    free(pattern);
    return pmu;
}

char *pw_pmu_find_event(const char *name)
{
    if (!*name || strpbrk(name, "*?[{/.\\"))
        return NULL;
    char *pattern = pw_format("*/events/%s", name);
    char *pmu = find_pmu(pattern);
    free(pattern);
    return pmu;
}

bool pw_pmu_has_processor(void)
{
    char *pmu = find_pmu("{cpu*/type,*/cpus}");
    bool found = pmu != NULL;
    free(pmu);
    return found;
}

bool pw_pmu_cpus_of(const char *root, const struct perf_event_attr *attributes, cpu_set_t *cpus)
{
    /* A generic event may name its PMU in its upper half, and otherwise goes to the raw type's. */
    uint64_t type = attributes->type;
    if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
        type = attributes->config >> 32 ? attributes->config >> 32 : PERF_TYPE_RAW;
    char *pattern = pw_format("%s/*", root ? root : KERNEL_ROOT);
    glob_t folders = {0};
    glob(pattern, 0, NULL, &folders);
    CPU_ZERO(cpus);
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        char *list = read_description(folders.gl_pathv[i], ".", "cpus");
        char *number = list ? read_description(folders.gl_pathv[i], ".", "type") : NULL;
        if (number && strtoull(number, NULL, 10) == type)
            pw_add_listed_cpus(cpus, list);
        free(number);
        free(list);
    }
    globfree(&folders);
    free(pattern);
    return CPU_COUNT(cpus) > 0;
}
