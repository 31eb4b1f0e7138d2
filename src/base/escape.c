/* Keeps users' text as text in other languages. */
#include "base/escape.h"

#include "base/strings.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* Control codes that terminals obey, and the two code points that XML forbids. */
static bool is_unprintable(const char *character, size_t length)
{
    const unsigned char *bytes = (const unsigned char *)character;
    if (length == 2)
        return bytes[0] == 0xc2 && bytes[1] < 0xa0;
    return length == 3 && bytes[0] == 0xef && bytes[1] == 0xbf && bytes[2] >= 0xbe;
}

static void escape(pw_buffer *out, const char *text, bool printable_only,
                   void (*add_ascii)(pw_buffer *out, char character))
{
    for (size_t left = strlen(text); left;) {
        size_t length = pw_utf8_length(text, left);
        if (length == 1)
            add_ascii(out, *text);
        else if (!length || (printable_only && is_unprintable(text, length)))
            pw_buffer_add_text(out, REPLACEMENT_CHARACTER);
        else
            pw_buffer_add(out, text, length);
        length = PW_MAX(length, 1);
        text += length;
        left -= length;
    }
}

static void add_json(pw_buffer *out, char character)
{
    if (character == '\n') {
        pw_buffer_add_text(out, "\\n");
    } else if (character < ' ') {
        pw_buffer_printf(out, "\\u%04x", (unsigned)character);
    } else {
        if (character == '"' || character == '\\')
            pw_buffer_add_char(out, '\\');
        pw_buffer_add_char(out, character);
    }
}

static void add_xml(pw_buffer *out, char character)
{
    if (character == '<')
        pw_buffer_add_text(out, "&lt;");
    else if (character == '>')
        pw_buffer_add_text(out, "&gt;");
    else if (character == '&')
        pw_buffer_add_text(out, "&amp;");
    else if (character == '"' || character == '\'')
        pw_buffer_printf(out, "&#%d;", character);
    else
        pw_buffer_add_char(out, character < ' ' ? ' ' : character);
}

static void add_terminal(pw_buffer *out, char character)
{
    if (character == '\t' || character == '\n' || character == '\r')
        character = ' ';
    pw_buffer_add_char(out, character < ' ' || character == 0x7f ? '?' : character);
}

void pw_escape_json(pw_buffer *out, const char *text)
{
    pw_buffer_add_char(out, '"');
    escape(out, text, false, add_json);
    pw_buffer_add_char(out, '"');
}

void pw_escape_xml(pw_buffer *out, const char *text)
{
    escape(out, text, true, add_xml);
}

void pw_escape_terminal(pw_buffer *out, const char *text)
{
    escape(out, text, true, add_terminal);
}

void pw_escape_shell(pw_buffer *out, const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=.,/:@%";
    if (*text && !text[strspn(text, plain)]) {
        pw_buffer_add_text(out, text);
        return;
    }
    pw_buffer_add_char(out, '\'');
    for (; *text; text++) {
        if (*text == '\'')
            pw_buffer_add_text(out, "'\\''");
        else
            pw_buffer_add_char(out, *text);
    }
    pw_buffer_add_char(out, '\'');
}
