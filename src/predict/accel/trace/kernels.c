/* What a GPU kernel's name and launch say about it. */
#include "predict/accel/trace/kernels.h"

#include <stdio.h>
#include <string.h>

#include "base/text/strings.h"
#include "run/analysis/gpu/sites.h"

#define SHORTEST_BUSY_SECONDS 5e-6 /* a shorter kernel is mostly its start and its end */

static bool has_any(const char *name, const char *const *words)
{
    for (; *words; words++)
        if (strcasestr(name, *words))
            return true;
    return false;
}

#define HAS_ANY(name, ...) has_any(name, (const char *const[]){__VA_ARGS__, NULL})

/* Libraries name a kernel after the instruction that it uses: "s1688" is a tensor core's 16 by 8 by
 * 8 product, which takes TF32 unless the name has a 16-bit type. */
static pw_kernel_limit limit_of_product(const char *name)
{
    bool is_16_bit = HAS_ANY(name, "f16", "fp16", "half", "h884", "h1688", "h16816", "s16816",
                             "flash", "nvjet", "_HHS_", "_BBS_");
    if (HAS_ANY(name, "tf32", "xf32") || (!is_16_bit && HAS_ANY(name, "s1688")))
        return PW_LIMIT_TF32_UNITS;
    if (is_16_bit && !HAS_ANY(name, "sgemm", "hgemm", "scudnn", "ffma", "simt"))
        return PW_LIMIT_16_BIT_UNITS;
    return PW_LIMIT_ARITHMETIC;
}

pw_kernel_limit pw_kernel_limit_of(const char *name, pw_attributes launch, double seconds)
{
    if (pw_is_collective_kernel(name))
        return PW_LIMIT_LINK;
    if (HAS_ANY(name, "gemm", "xmma", "tensorop", "scudnn", "884cudnn", "1688cudnn", "16816cudnn",
                "winograd", "convolve", "wgrad", "dgrad", "flash_", "fmha", "nvjet", "Cijk_"))
        return limit_of_product(name);
    const pw_value *blocks = pw_attributes_find(launch, "blocks per SM");
    bool is_narrow =
        blocks && blocks->type == PW_VALUE_REAL && blocks->real > 0 && blocks->real < 0.5;
    return is_narrow || seconds < SHORTEST_BUSY_SECONDS ? PW_LIMIT_LATENCY : PW_LIMIT_MEMORY;
}

/* It is the first argument of a template. A copy may name only its width. */
bool pw_kernel_list_type(const char *name, pw_dtype *dtype)
{
    static const struct {
        const char *name;
        const char *type;
    } widths[] = {{"OpaqueType<1u", "i8"},
                  {"OpaqueType<2u", "f16"},
                  {"OpaqueType<4u", "f32"},
                  {"OpaqueType<8u", "i64"}};
    const char *template = strstr(name, "CatArrayBatchedCopy");
    if (!template && strstr(name, "multi_tensor_apply_kernel"))
        template = strstr(name, "Functor<");
    const char *argument = template ? strchr(template, '<') : NULL;
    if (!argument++)
        return false;
    char type[96];
    snprintf(type, sizeof type, "%.*s", (int)strcspn(argument, ",>"), argument);
    for (size_t i = 0; i < PW_COUNT_OF(widths); i++)
        if (pw_ends_with(type, widths[i].name))
            return pw_dtype_parse(widths[i].type, dtype, NULL);
    return pw_dtype_parse(type, dtype, NULL);
}
