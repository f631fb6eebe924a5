/* Goes by punctuation alone. The parser of events refuses what is malformed, once it has a CPU. */
#include "host/check/spellings.h"

#include <stdbool.h>
#include <string.h>

#define NAME_TERM "[/,]name=([^,/{}\\s]+)[^}]*(?:}:?(\\w+))?"

/* Commas between slashes part an event's terms. */
static const char *end_of_event(const char *text)
{
    for (bool in_terms = false; *text && (in_terms || !strchr(",}", *text)); text++)
        in_terms ^= *text == '/';
    return text;
}

static char *stripped(const char *start, const char *end)
{
    return g_strstrip(g_strndup(start, end - start));
}

/* `text` follows the opening brace. Returns the end of the group's modifiers. */
static const char *add_group(GPtrArray *spellings, const char *text)
{
    const char *const closing = text + strcspn(text, "}");
    const char *const end = closing + strcspn(closing, ",");
    g_autofree char *tail = stripped(closing, end);

    for (; text < closing; text = end_of_event(text) + 1) {
        g_autofree char *member = stripped(text, end_of_event(text));

        g_ptr_array_add(spellings, g_strconcat("{", member, tail, NULL));
    }
    return end;
}

static void add_list(GPtrArray *spellings, const char *text)
{
    do {
        text += strspn(text, " \t");
        if (*text == '{') {
            text = add_group(spellings, text + 1);
        } else {
            g_ptr_array_add(spellings, stripped(text, end_of_event(text)));
            text = end_of_event(text);
        }
    } while (*text++);
}

GPtrArray *spellings_split(const GPtrArray *lists)
{
    GPtrArray *spellings = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < lists->len; i++)
        add_list(spellings, lists->pdata[i]);
    return spellings;
}

char *spelling_given_name(const char *spelling)
{
    g_auto(GStrv) parts = g_regex_split_simple(NAME_TERM, spelling, G_REGEX_RAW, 0);

    if (g_strv_length(parts) < 3)
        return NULL;
    return parts[3] ? g_strconcat(parts[1], ":", parts[2], NULL) : g_strdup(parts[1]);
}
