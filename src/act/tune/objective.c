/* The kinds of objective: time, a counter, a region, an annotated value, a printed number. */
#include "act/tune/objective.h"

#include <math.h>

#include "base/text/number.h"
#include "base/text/strings.h"
#include "base/text/suggest.h"

static bool is_named(const pw_annotation_names *names, uint32_t path, const char *name)
{
    char *text = pw_names_path_text(names, path);
    bool is_same =
        pw_equal(pw_names_text(names, names->paths.items[path].name), name) || pw_equal(text, name);
    free(text);
    return is_same;
}

/* A region inside another of the same name is part of that one already. */
static bool is_outermost(const pw_annotation_names *names, uint32_t path, const char *name)
{
    if (!is_named(names, path, name))
        return false;
    for (uint32_t up = names->paths.items[path].parent; up != PW_NO_PATH;
         up = names->paths.items[up].parent)
        if (is_named(names, up, name))
            return false;
    return true;
}

static bool fail_missing(const pw_annotation_names *names, const char *what, const char *name,
                         pw_error *error)
{
    pw_suggestion nearest = {.typed = name};
    for (uint32_t text = 0; text < pw_intern_count(&names->texts); text++)
        pw_suggestion_consider(&nearest, pw_names_text(names, text));
    bool silent = pw_intern_count(&names->texts) == 0;
    return pw_fail(error, PW_ERROR_NOT_FOUND, "the program gave no %s '%s'%s", what, name,
                   silent ? "; it made no call of annotate.h" : pw_suggestion_text(&nearest));
}

static bool measure_region(const pw_objective *objective, const pw_annotation_names *names,
                           const pw_profile *profile, double *value, pw_error *error)
{
    const double *counts = pw_profile_counts(profile, 0);
    bool found = false;
    *value = 0;
    for (pw_range type = {0}; pw_profile_next_type(profile, &type);) {
        if (!is_outermost(names, pw_range_path(profile, type), objective->region))
            continue;
        found = true;
        for (size_t i = type.begin; i < type.end; i++) {
            const pw_span *span = &profile->instances.items[i].span;
            *value += counts ? counts[i] : (double)(span->end_ns - span->begin_ns);
        }
    }
    return found || fail_missing(names, "region", objective->region, error);
}

static bool measure_value(const char *name, const pw_annotation_names *names,
                          const pw_profile *profile, double *value, pw_error *error)
{
    uint32_t wanted = pw_intern_find(&names->texts, name);
    bool found = false;
    PW_EACH (datum, &profile->metadata) {
        if (datum->key == wanted && datum->kind != PW_NOTE_TEXT && datum->kind != PW_NOTE_CLEAR) {
            *value = datum->kind == PW_NOTE_REAL ? datum->real : (double)datum->integer;
            found = true;
        }
    }
    int64_t latest_ns = INT64_MIN;
    PW_EACH (each, &profile->values) {
        if (each->name == wanted && each->time_ns >= latest_ns) {
            latest_ns = each->time_ns;
            *value = each->value;
            found = true;
        }
    }
    return found || fail_missing(names, "counter or numeric metadata", name, error);
}

static bool measure_printed(const char *label, const char *output, double *value, pw_error *error)
{
    bool found = false;
    for (const char *at = output; (at = strstr(at, label)); at++) {
        const char *digits = at + strlen(label);
        digits += strspn(digits, " \t:=");
        char *end = NULL;
        double number = pw_read_real(digits, &end);
        if (end > digits && end[0] == ',' && end[1] >= '0' && end[1] <= '9')
            return pw_fail(error, PW_ERROR_INPUT,
                           "the number after '%s' has a comma; print it with a decimal point and "
                           "no separators",
                           label);
        if (end > digits) {
            *value = number;
            found = true;
        }
    }
    return found ||
           pw_fail(error, PW_ERROR_NOT_FOUND, "the output has no number after '%s'", label);
}

static bool measure(const pw_objective *objective, const pw_annotation_names *names,
                    const pw_profile *profile, const char *output, double *value, pw_error *error)
{
    if (objective->printed)
        return measure_printed(objective->printed, output, value, error);
    if (objective->value)
        return measure_value(objective->value, names, profile, value, error);
    if (objective->region)
        return measure_region(objective, names, profile, value, error);
    *value = objective->counter ? profile->columns.items[0].total
                                : (double)(profile->end_ns - profile->start_ns);
    return true;
}

bool pw_objective_measure(const pw_objective *objective, const pw_annotation_names *names,
                          const pw_profile *profile, const char *output, double *value,
                          pw_error *error)
{
    return measure(objective, names, profile, output, value, error) &&
           (isfinite(*value) ||
            pw_fail(error, PW_ERROR_INPUT, "the objective is %g, which is no number", *value));
}
