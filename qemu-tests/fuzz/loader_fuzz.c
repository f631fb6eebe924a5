/* The reference kernel's ELF reader, against the promises of its header. */
#include "boards/layout.h"
#include "kernel/os/abi.h"
#include "kernel/os/elf.h"
#include "qemu-tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t lowest = USER_START;
    bool has_entry = false;
    struct program program;

    if (!elf_read_program((struct bp_bytes){data, size}, &program))
        return 0;
    for (unsigned i = 0; i < program.segment_count; i++) {
        const struct segment *segment = &program.segments[i];
        const uint64_t end = segment->start + segment->size;

        g_assert(lowest <= segment->start && segment->start < end && end <= USER_HEAP_END);
        g_assert(segment->file_size <= segment->size && segment->file_offset <= size &&
                 segment->file_size <= size - segment->file_offset);
        has_entry |= segment->start <= program.entry && program.entry < end;
        lowest = page_round_up(end);
    }
    g_assert(has_entry);
    g_free(g_memdup2(program.build_id.data, program.build_id.size));
    return 0;
}
