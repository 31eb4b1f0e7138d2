/* Makes the names in other tools' files into UTF-8 that can be compared. */
#include "run/formats/encoding/names.h"

#include <utf8proc.h>

#include "base/text/text.h"

static bool is_ascii(const uint8_t *bytes, size_t size)
{
    uint8_t bits = 0;
    for (size_t index = 0; index < size; index++)
        bits |= bytes[index];
    return bits < 0x80;
}

char *pw_compose_unicode(const char *text)
{
    const uint8_t *bytes = (const uint8_t *)text;
    char *composed = is_ascii(bytes, strlen(text)) ? NULL : (char *)utf8proc_NFC(bytes);
    return composed ? composed : pw_strdup(text);
}

char *pw_remove_colors(char *text)
{
    char *kept = text;
    for (const char *at = text; *at; at++) {
        size_t size = at[0] == '\033' && at[1] == '[' ? 2 + strspn(at + 2, "0123456789;") : 0;
        if (size > 0 && (at[size] == 'm' || at[size] == 'K'))
            at += size;
        else
            *kept++ = *at;
    }
    *kept = '\0';
    return text;
}

char *pw_name_from_bytes(pw_bytes bytes, pw_arena *storage)
{
    size_t size = pw_bytes_left(&bytes);
    if (is_ascii(bytes.next, size))
        return pw_arena_strndup(storage, size ? (const char *)bytes.next : "", size);
    char *decoded = pw_text_preview(bytes.next, size);
    char *kept = pw_arena_strdup(storage, decoded);
    free(decoded);
    return kept;
}
