/* Splits a table's headings and labels into words. */
#include "run/formats/import/tables/words.h"

#include <ctype.h>
#include <string.h>

#include "run/formats/import/importer.h"

char *pw_words_of(pw_arena *storage, const char *text, bool splits_camel_case)
{
    char *words = PW_ARENA_NEW(storage, char, 2 * strlen(text) + 1);
    size_t length = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool is_gap = strchr(splits_camel_case ? " \t\n_()[]#-.:" : " \t\n_()[]#", *at);
        bool starts_word = splits_camel_case && length > 0 && isupper(*at) && islower(at[-1]) &&
                           !(*at == 'B' && !isalpha(at[1])); /* as in "KiB" */
        if ((is_gap || starts_word) && length > 0 && words[length - 1] != '_')
            words[length++] = '_';
        if (!is_gap)
            words[length++] = (char)tolower(*at);
    }
    words[length - (length > 0 && words[length - 1] == '_')] = '\0';
    return words;
}

const char *pw_last_word(const char *words)
{
    const char *gap = strrchr(words, '_');
    return gap ? gap + 1 : words;
}

bool pw_has_word(const char *words, const char *list)
{
    char *copy = pw_strdup(words);
    bool found = false;
    for (char *rest = copy; rest && !found;)
        found = pw_is_listed(list, strsep(&rest, "_"));
    free(copy);
    return found;
}
