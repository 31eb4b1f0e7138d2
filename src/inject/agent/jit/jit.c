/* What the parts for HotSpot and V8 share. */
#include "inject/agent/jit/jit.h"

#include "inject/agent/agent.h"
#include "inject/agent/api.h"
#include "inject/agent/link/redirect.h"
#include "inject/unwind/local.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_TEXT_BYTES = 4096,
    MOST_PLACES = (PW_AGENT_MOST_RESERVED_BYTES - 3 * MOST_TEXT_BYTES) / sizeof(pw_jit_place),
};

static int notice_module(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    pw_image image = {info->dlpi_name, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
    pw_hotspot_notice_module(&image);
    pw_v8_notice_module(&image);
    return 0;
}

void pw_jit_start(void)
{
    dl_iterate_phdr(notice_module, NULL);
}

void pw_jit_redirect(const pw_image *image, const char *name, void (*replacement)(void))
{
    uint64_t slot = pw_image_import_slot(image, name);
    if (slot != 0)
        pw_redirect(image, slot, (const void *)replacement);
}

static const pw_agent_api *api(void)
{
    return pw_agent_get(PW_AGENT_API_VERSION);
}

void pw_jit_announce_runtime(const void *code)
{
    pw_jit_runtime_record record = {0};
    pw_image image;
    if (code != NULL && pw_local_image((uintptr_t)code, &image)) {
        record = (pw_jit_runtime_record){pw_image_identity(&image), image.bias};
        pw_agent_announce_modules();
    }
    api()->send(PW_RECORD_JIT_RUNTIME, &record, sizeof record);
}

void pw_jit_warn(const char *message)
{
    api()->warn(message);
}

void pw_jit_refuse(const char *runtime, int version, int oldest, int newest)
{
    char message[200];
    snprintf(message, sizeof message,
             "%s %d is not a version whose functions Perfwright can name (%d to %d are), so only "
             "native frames have names",
             runtime, version, oldest, newest);
    pw_jit_warn(message);
}

static char *append_text(char *next, pw_jit_text text)
{
    if (text.size > 0)
        next = mempcpy(next, text.bytes, text.size < MOST_TEXT_BYTES ? text.size : MOST_TEXT_BYTES);
    *next = '\0';
    return next + 1;
}

void pw_jit_send(pw_jit_record record, const pw_jit_place *places, pw_jit_text name,
                 pw_jit_text file)
{
    record.time_ns = pw_agent_clock_ns(CLOCK_MONOTONIC);
    record.place_count = record.place_count < MOST_PLACES ? record.place_count : MOST_PLACES;
    size_t place_bytes = record.place_count * sizeof *places;
    char *bytes = malloc(sizeof record + place_bytes + name.size + file.size + 2);
    if (bytes == NULL)
        return;
    char *next = mempcpy(bytes, &record, sizeof record);
    if (place_bytes > 0)
        next = mempcpy(next, places, place_bytes);
    next = append_text(append_text(next, name), file);
    api()->send(PW_RECORD_JIT_CODE, bytes, (size_t)(next - bytes));
    free(bytes);
}
