/* Takes off a name what a rebuild can change. */
#include "host/symbols/fold.h"

#include <glib.h>

#define SUFFIX "\\.(llvm|cold|constprop|isra|part|lto_priv|localalias|specialized|__uniq|\\d+)"
#define SUFFIXES "(" SUFFIX ")(" SUFFIX "|\\.[0-9A-F]+)*"
#define DEMANGLED_SUFFIXES " \\[clone \\.[^]]*\\]| \\(" SUFFIXES "\\)$"
#define RUST_HASHES "::h[0-9a-f]{16}\\b|(?<=\\w)\\[[0-9a-f]{8,16}\\](?=::)"

char *fold_function_name(const char *name)
{
    static GRegex *unstable;

    if (!unstable)
        unstable = g_regex_new("(?<=.)" SUFFIXES "$|" DEMANGLED_SUFFIXES "|" RUST_HASHES,
                               G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, nullptr);

    char *const folded = g_regex_replace_literal(unstable, name, -1, 0, "", 0, nullptr);

    if (!folded) /* the name is past what the matcher takes */
        return g_strdup(name);
    return folded;
}
