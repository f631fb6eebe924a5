/* Looks for the control block's signature at each page of physical memory. */
#include "host/link/scan.h"

#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/link/link.h"

enum {
    COPY_ATTEMPTS = 100,
    /* A real version is small. More is the text after the signature in a kernel's strings. */
    LAST_PLAUSIBLE_VERSION = 255,
};

struct search {
    const struct memory_image *image;
    struct shared_area best;
    uint64_t boot_id;
    GError *rejection; /* why the last control block that was seen would not do */
};

static bool fits(const struct bp_control *control, size_t size)
{
    const struct bp_geometry *geometry = &control->geometry;
    const uint32_t offsets =
        control->mailbox_offset | geometry->rings_offset | geometry->ring_stride;

    return offsets % sizeof(uint32_t) == 0 && geometry->ring_stride >= sizeof(struct bp_ring) &&
           control->mailbox_offset + sizeof(struct bp_mailbox) <= size &&
           bp_ring_offset(geometry, control->target.cpus) <= size;
}

/* The target goes idle before it rewrites the block, and counts a run before it opens one. */
static void copy_control(const uint8_t *start, struct bp_control *control)
{
    const struct bp_state *state = (const void *)(start + offsetof(struct bp_control, state));

    for (unsigned attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
        const uint32_t run = BP_OBSERVE(state->run);
        const uint32_t phase = BP_OBSERVE(state->phase);

        memcpy(control, start, sizeof *control);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (BP_OBSERVE(state->phase) == phase && BP_OBSERVE(state->run) == run)
            return;
    }
}

bool area_read_control(const struct shared_area *area, struct bp_control *control, GError **error)
{
    copy_control(area->start, control);
    if (!link_check_control(control, error))
        return false;
    return fits(control, area->size) ||
           refuse(error, "the buffers reach past the end of the file (was it cut short?)");
}

static void consider(struct search *search, struct shared_area area)
{
    g_autoptr(GError) error = nullptr;
    struct bp_control control;

    if (!area_read_control(&area, &control, &error)) {
        if (control.version != 0 && control.version <= LAST_PLAUSIBLE_VERSION) {
            g_clear_error(&search->rejection);
            search->rejection = g_steal_pointer(&error);
        }
    } else if (!search->best.start || control.boot_id > search->boot_id) {
        search->best = area;
        search->boot_id = control.boot_id;
    }
}

/* Not through the mapping: to map and unmap every page of a dump costs more than these calls. */
static bool is_signed(const struct memory_image *image, uint64_t offset)
{
    char start[BP_SIGNATURE_SIZE];

    return pread(image->fd, start, sizeof start, (off_t)offset) == sizeof start &&
           memcmp(start, BP_SIGNATURE, sizeof start) == 0;
}

/* `start` is the offset of a page of physical memory, which goes on until `end`. */
static void search_range(struct search *search, uint64_t start, uint64_t end)
{
    const struct memory_image *image = search->image;
    uint64_t at = start;

    while (at < end) {
        const off_t data = lseek(image->fd, (off_t)at, SEEK_DATA);

        if (data < 0)
            return;

        const uint64_t hole = (uint64_t)lseek(image->fd, data, SEEK_HOLE);

        at += ((uint64_t)data - at + BP_AREA_ALIGNMENT - 1) / BP_AREA_ALIGNMENT * BP_AREA_ALIGNMENT;
        for (; at < MIN(hole, end); at += BP_AREA_ALIGNMENT) {
            if (end - at >= sizeof(struct bp_control) && is_signed(image, at))
                consider(search, (struct shared_area){image->bytes + at, end - at});
        }
    }
}

static void search_segment(struct search *search, const GElf_Phdr *segment)
{
    const uint64_t size = search->image->size;

    if (segment->p_type != PT_LOAD || segment->p_offset >= size)
        return;

    const uint64_t start = segment->p_offset + (0 - segment->p_paddr) % BP_AREA_ALIGNMENT;

    if (start % sizeof(uint32_t) == 0)
        search_range(search, start,
                     segment->p_offset + MIN(segment->p_filesz, size - segment->p_offset));
}

/* Returns false if the image is no ELF dump. */
static bool search_dump(struct search *search)
{
    elf_version(EV_CURRENT);

    Elf *elf = elf_begin(search->image->fd, ELF_C_READ, nullptr);
    GElf_Ehdr header;
    GElf_Phdr segment;
    const bool is_dump = gelf_getehdr(elf, &header) && header.e_type == ET_CORE;

    for (int i = 0; is_dump && gelf_getphdr(elf, i, &segment); i++)
        search_segment(search, &segment);
    elf_end(elf);
    return is_dump;
}

bool scan_is_compressed(const void *start, size_t size)
{
    static const char *const signatures[] = {"makedumpfile", "KDUMP   "};

    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
        if (size >= strlen(signatures[i]) &&
            memcmp(start, signatures[i], strlen(signatures[i])) == 0)
            return true;
    }
    return false;
}

bool scan_for_area(const struct memory_image *image, struct shared_area *area, GError **error)
{
    struct search search = {.image = image};

    if (scan_is_compressed(image->bytes, image->size))
        return refuse(error,
                      "it is a compressed dump (use dump-guest-memory with no -z, -l or -s)");
    if (!search_dump(&search))
        search_range(&search, 0, image->size);

    g_autoptr(GError) rejection = search.rejection;

    *area = search.best;
    if (area->start)
        return true;
    if (!rejection)
        return refuse(error, "it holds no buffers (has a kernel with the core booted in it?)");
    g_propagate_error(error, g_steal_pointer(&rejection));
    return false;
}
