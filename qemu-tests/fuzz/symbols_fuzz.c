/* Files of symbols, of every kind that --image takes. */
#include "host/symbols/object.h"
#include "qemu-tests/fuzz/fuzz.h"

static void check_symbol(struct object *object, const struct object_symbol *symbol)
{
    g_autofree char *name = demangle(symbol->name);
    const struct bp_bytes code = object_bytes_at(object, symbol->start);
    enum return_hint hint;
    uint64_t end;

    g_assert(g_utf8_validate(name, -1, nullptr));
    g_assert(symbol->size > 0 && object_symbol_at(object, symbol->start) == symbol);
    g_free(g_memdup2(code.data, code.size));
    if (object->format->return_hint)
        (void)object->format->return_hint(object, symbol->start, &hint, &end);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = nullptr;
    struct object *object = object_open(fuzz_file(data, size), &error);

    g_assert(!object != !error);
    if (!object)
        return 0;

    const GArray *symbols = object_symbols(object);

    for (guint i = 0; i < symbols->len; i++)
        check_symbol(object, &g_array_index(symbols, struct object_symbol, i));
    (void)object_identity(object);
    object_close(object);
    return 0;
}
