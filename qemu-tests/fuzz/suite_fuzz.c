/* Suite files, with their options and limits. They are read, and none of their commands is run. */
#include "host/check/suite.h"
#include "qemu-tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(Suite) suite =
        suite_load(fuzz_file(data, size), &(struct benchmark_options){}, &error);

    g_assert(!suite != !error);
    return 0;
}
