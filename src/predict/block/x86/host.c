/* Names the cores that Intel's and AMD's manuals list. */
#include "predict/block/x86/host.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

static const struct {
    pw_core_kind kind;
    const char *vendor_and_family;
    uint8_t models[4][2]; /* ranges, first to last */
} cores[] = {
    {{"sandybridge", "sandybridge", "ivybridge", 4}, "GenuineIntel-6-", {{42, 42}, {45, 45}}},
    {{"ivybridge", "ivybridge", "ivybridge", 4}, "GenuineIntel-6-", {{58, 58}, {62, 62}}},
    {{"haswell", "haswell", "haswell", 4}, "GenuineIntel-6-", {{60, 60}, {63, 63}, {69, 70}}},
    {{"broadwell", "broadwell", "haswell", 4},
     "GenuineIntel-6-",
     {{61, 61}, {71, 71}, {79, 79}, {86, 86}}},
    {{"skylake", "skylake", "skylake", 4},
     "GenuineIntel-6-",
     {{78, 78}, {94, 94}, {142, 142}, {158, 158}}},
    {{"skylake", "skylake", "skylake", 4}, "GenuineIntel-6-", {{165, 166}}},
    {{"skylake-server", "skylake-avx512", "skylake", 4}, "GenuineIntel-6-", {{85, 85}}},
    {{"icelake", "icelake-client", "skylake", 4}, "GenuineIntel-6-", {{125, 126}}},
    {{"icelake-server", "icelake-server", "skylake", 4},
     "GenuineIntel-6-",
     {{106, 106}, {108, 108}}},
    {{"tigerlake", "tigerlake", "skylake", 4}, "GenuineIntel-6-", {{140, 141}}},
    {{"rocketlake", "rocketlake", "skylake", 4}, "GenuineIntel-6-", {{167, 167}}},
    {{"alderlake", "alderlake", "zen5", 4}, "GenuineIntel-6-", {{151, 151}, {154, 154}}},
    {{"raptorlake", "raptorlake", "zen5", 4},
     "GenuineIntel-6-",
     {{183, 183}, {186, 186}, {191, 191}}},
    {{"meteorlake", "meteorlake", "zen5", 4}, "GenuineIntel-6-", {{170, 170}, {172, 172}}},
    {{"sapphirerapids", "sapphirerapids", "zen5", 5}, "GenuineIntel-6-", {{143, 143}}},
    {{"emeraldrapids", "emeraldrapids", "zen5", 5}, "GenuineIntel-6-", {{207, 207}}},
    {{"graniterapids", "graniterapids", "zen5", 5}, "GenuineIntel-6-", {{173, 174}}},
    {{"zen1", "znver1", "skylake", 4}, "AuthenticAMD-23-", {{0x00, 0x2f}}},
    {{"zen2", "znver2", "skylake", 4}, "AuthenticAMD-23-", {{0x30, 0xaf}}},
    {{"zen3", "znver3", "zen5", 5}, "AuthenticAMD-25-", {{0x00, 0x0f}, {0x20, 0x5f}}},
    {{"zen4", "znver4", "zen5", 5}, "AuthenticAMD-25-", {{0x10, 0x1f}, {0x60, 0xaf}}},
    {{"zen5", "znver5", "zen5", 6}, "AuthenticAMD-26-", {{0x00, 0x4f}, {0x60, 0x7f}}},
};

static void spell_identity(pw_cpu_signature cpu, char identity[PW_CPU_IDENTITY_SIZE])
{
    snprintf(identity, PW_CPU_IDENTITY_SIZE, "%.12s-%u-%u", cpu.vendor, cpu.family, cpu.model);
}

void pw_host_cpu_identity(char identity[PW_CPU_IDENTITY_SIZE])
{
    spell_identity(pw_cpu_identify(), identity);
}

const char *pw_core_name(const char *identity)
{
    for (size_t i = 0; i < PW_COUNT_OF(cores); i++) {
        size_t length = strlen(cores[i].vendor_and_family);
        if (strncmp(identity, cores[i].vendor_and_family, length) != 0)
            continue;
        unsigned long model = strtoul(identity + length, NULL, 10);
        for (size_t r = 0; r < PW_COUNT_OF(cores[i].models) && cores[i].models[r][1] > 0; r++)
            if (model >= cores[i].models[r][0] && model <= cores[i].models[r][1])
                return cores[i].kind.name;
    }
    return identity;
}

const pw_core_kind *pw_core_kind_by_name(const char *name)
{
    for (size_t i = 0; i < PW_COUNT_OF(cores); i++)
        if (strcasecmp(name, cores[i].kind.name) == 0 ||
            strcasecmp(name, cores[i].kind.llvm_name) == 0)
            return &cores[i].kind;
    return NULL;
}

unsigned pw_core_issue_width(pw_cpu_signature cpu)
{
    /* Every core since each of these is at least as wide. Later entries win. */
    static const struct {
        pw_cpu_signature since;
        unsigned width;
    } generations[] = {
        {{"GenuineIntel", 6, 170}, 4}, {{"GenuineIntel", 15, 0}, 0}, {{"GenuineIntel", 18, 0}, 5},
        {{"AuthenticAMD", 23, 0}, 4},  {{"AuthenticAMD", 25, 0}, 5}, {{"AuthenticAMD", 26, 0}, 6},
        {{"HygonGenuine", 24, 0}, 4},
    };
    char identity[PW_CPU_IDENTITY_SIZE];
    spell_identity(cpu, identity);
    const pw_core_kind *kind = pw_core_kind_by_name(pw_core_name(identity));
    unsigned width = 0;
    for (size_t i = 0; i < PW_COUNT_OF(generations); i++) {
        const pw_cpu_signature *since = &generations[i].since;
        if (strcmp(cpu.vendor, since->vendor) == 0 &&
            (cpu.family == since->family ? cpu.model >= since->model : cpu.family > since->family))
            width = generations[i].width;
    }
    return kind ? kind->issue_width : width;
}
