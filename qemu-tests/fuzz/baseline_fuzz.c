/* Baseline files. What is written of one that was accepted must read back the same. */
#include "host/check/baseline.h"
#include "qemu-tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GTree) baseline = baseline_load(fuzz_file(data, size), &error);

    g_assert(!baseline != !error);
    if (!baseline)
        return 0;

    g_autofree char *text = baseline_text(baseline);
    g_autoptr(GTree) again = baseline_load(fuzz_file((uint8_t *)text, strlen(text)), &error);

    g_assert_no_error(error);

    g_autofree char *text_again = baseline_text(again);

    g_assert_cmpstr(text, ==, text_again);
    return 0;
}
