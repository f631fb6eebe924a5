/* A target's answer to `bareperf probe`. */
#include "hal/x86/probe.h"
#include "qemu-tests/fuzz/fuzz.h"

static void check_character(char character)
{
    g_assert(g_ascii_isprint(character) || character == '\n');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bp_probe probe;

    fuzz_take(&(struct bp_bytes){data, size}, &probe, sizeof probe);
    bp_probe_print(&probe, check_character);
    return 0;
}
