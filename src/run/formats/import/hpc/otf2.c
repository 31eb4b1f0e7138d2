/* Imports OTF2 traces, through a module, so that only they need libotf2. */
#include "run/formats/import/hpc/otf2.h"

#include "base/files/paths.h"
#include "base/text/strings.h"

/* The anchor file starts with a chunk header and a byte for the byte order. */
static bool recognizes(const pw_probe *probe)
{
    return probe->size > 7 && memcmp(probe->bytes + 2, "OTF2", sizeof "OTF2") == 0;
}

static bool read_otf2(pw_import *import, pw_error *error)
{
    if (!pw_ends_with(import->path, ".otf2") || pw_stream_compressed(import->stream))
        return pw_fail(error, PW_ERROR_INPUT,
                       "%s: an OTF2 trace is several files; name their folder, or the uncompressed "
                       "NAME.otf2 in it",
                       import->name);
    pw_otf2_reader *read = (pw_otf2_reader *)pw_module_symbol("otf2", "pw_read_otf2", error);
    if (!read)
        return pw_fail_within(
            error, "%s: OTF2 needs a build with libotf2 (libotf2-trace-dev): ", import->name);
    bool truncated = false;
    if (!read(import, &truncated, error))
        return false;
    if (truncated)
        pw_import_truncated(import);
    return true;
}

const pw_importer pw_otf2_importer = {"otf2", recognizes, read_otf2, .has_companions = true};
