/* perf.data files, through every view. A byte after the file chooses which. */
#include "qemu-tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > 0)
        (void)fuzz_view(fuzz_file(data, size - 1), data[size - 1]);
    return 0;
}
