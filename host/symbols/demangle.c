/* C++ and Rust names as their authors wrote them. */
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "host/base/text.h"
#include "host/symbols/object.h"

enum {
    DEMANGLED_MAX = 16384
};

/* Names refer back to their own parts, so a short one can expand without bound. */
struct expansion {
    GString *text;
    jmp_buf too_long;
};

static void append(const char *text, size_t size, void *context)
{
    struct expansion *expansion = context;

    if (expansion->text->len + size > DEMANGLED_MAX)
        longjmp(expansion->too_long, 1);
    g_string_append_len(expansion->text, text, (gssize)size);
}

static bool expand(const char *name, struct expansion *expansion)
{
    if (setjmp(expansion->too_long) != 0)
        return false;
    /* Rust's older form is valid C++ too, but would then keep its hash. */
    if (rust_demangle_callback(name, DMGL_NO_OPTS, append, expansion))
        return true;
    g_string_truncate(expansion->text, 0);
    return cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append, expansion);
}

char *demangle(const char *name)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    struct expansion expansion = {.text = text};
    const char *suffix = name + strcspn(name, "@"); /* "@plt", or a version */
    g_autofree char *stem = g_strndup(name, suffix - name);

    if (name[0] != '_' || !expand(stem, &expansion))
        return text_printable(name, -1);
    return text_printable(g_string_append(text, suffix)->str, -1);
}
