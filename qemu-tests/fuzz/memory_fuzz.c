/* A target's RAM or an ELF dump of it: the search, the control block and the rings. */
#include "qemu-tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *link = g_strconcat("mem:", fuzz_file(data, size), nullptr);

    fuzz_pull(link);
    return 0;
}
