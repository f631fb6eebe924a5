/* Event strings, for a CPU of each vendor. A refusal must say why. */
#include "host/events/parse.h"
#include "qemu-tests/fuzz/fuzz.h"

static void compare_outline(char *text, const struct event_list *list, bool parsed)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();

    g_ptr_array_add(texts, text);

    struct event_list outline = events_outline(texts);

    g_assert(!parsed || outline.count == list->count);
    for (uint32_t i = 0; parsed && i < list->count; i++)
        g_assert_cmpstr(outline.names[i], ==, list->names[i]);
    events_clear(&outline);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct bp_pmu_report cpus[] = {
        {.vendor = "AuthenticAMD", .signature = 0xa10f11, .ibs_capabilities = UINT32_MAX},
        {.vendor = "GenuineIntel", .signature = 0x506e3},
        {},
    };
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(GError) error = nullptr;
    struct event_list list = {};
    const bool parsed = events_parse(&list, text, &cpus[size % G_N_ELEMENTS(cpus)], &error);

    g_assert(parsed == !error);
    g_assert(!parsed || (list.count > 0 && list.count <= BP_EVENT_CODES));
    compare_outline(text, &list, parsed);
    events_clear(&list);
    return 0;
}
