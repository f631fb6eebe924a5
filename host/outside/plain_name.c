/* Drops what stands in angle brackets, and what C++ adds to a name that nobody types. */
#include "host/outside/plain_name.h"

#include <glib.h>

#define AS " as "
#define OPERATOR "operator"

/* Just past the bracket that closes the one at `at`; or the end of the text. */
static const char *skip_brackets(const char *at)
{
    for (int depth = 0; *at; at++) {
        depth += (*at == '<') - (*at == '>' && at[-1] != '-');
        if (depth == 0)
            return at + 1;
    }
    return at;
}

/* Of an ABI tag, the mark of a constrained friend, or a module's name; 0 if none is at `at`. */
static size_t annotation_length(const char *at)
{
    size_t length = 0;

    if (g_str_has_prefix(at, "[abi:") || g_str_has_prefix(at, "[friend]"))
        return strcspn(at, "]") + (strchr(at, ']') != nullptr);
    if (*at != '@' || g_str_equal(at, "@plt"))
        return 0;
    while (at[length] && !strchr("<[", at[length]) && !g_str_has_prefix(at + length, "::"))
        length++;
    return length;
}

static void append_plainly(GString *name, const char *at, const char *end)
{
    while (at < end) {
        if (g_str_has_prefix(at, "::<"))
            at += strlen("::");

        const size_t annotation = annotation_length(at);

        if (*at == '<' && !g_str_has_suffix(name->str, OPERATOR) &&
            !g_str_has_suffix(name->str, OPERATOR "<"))
            at = skip_brackets(at);
        else if (annotation != 0)
            at += annotation;
        else
            g_string_append_c(name, *at++);
    }
}

char *plain_name(const char *demangled, enum plain_owner owner)
{
    GString *name = g_string_new(nullptr);
    const char *rest = *demangled == '<' ? skip_brackets(demangled) : demangled;

    if (rest != demangled) {
        const char *as = g_strrstr_len(demangled, rest - demangled, AS);

        if (as && owner == PLAIN_TRAIT)
            append_plainly(name, as + strlen(AS), rest - 1);
        else
            append_plainly(name, demangled + 1, as ? as : rest - 1);
    }
    append_plainly(name, rest, rest + strlen(rest));
    return g_string_free(name, false);
}
