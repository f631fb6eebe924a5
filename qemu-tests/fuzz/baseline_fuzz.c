/* Baseline files. What is written of one that was accepted must read back the same. */
#include "host/check/baseline.h"
#include "host/check/update.h"
#include "qemu-tests/fuzz/fuzz.h"

/* A partial update also reads what is damaged. */
static void start_update(const char *path)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(GTree) fresh = text_tree_new(nullptr, nullptr);

    g_tree_insert(fresh, "main", nullptr);

    g_autoptr(GTree) kept = update_load(&(struct update){path, fresh}, &error);

    g_assert(!kept != !error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(GTree) baseline = baseline_load(fuzz_file(data, size), &error);

    g_assert(!baseline != !error);
    if (!baseline) {
        start_update(fuzz_file(data, size));
        return 0;
    }

    g_autofree char *text = baseline_text(baseline);
    g_autoptr(GTree) again = baseline_load(fuzz_file((uint8_t *)text, strlen(text)), &error);

    g_assert_no_error(error);

    g_autofree char *text_again = baseline_text(again);

    g_assert_cmpstr(text, ==, text_again);
    return 0;
}
