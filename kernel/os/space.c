/* Address spaces. All of user memory lies under the first entry of the top-level table. */
#include "kernel/os/space.h"

#include "kernel/os/cpu.h"
#include "kernel/os/page.h"
#include "kernel/os/string.h"
#include "kernel/os/x86.h"

enum {
    PAGE_SHIFT = 12,
    LEVEL_BITS = 9,
    ROOT_LEVEL = 3,        /* the entries of level 0 are pages */
    PTE_BORROWED = 1 << 9, /* ours to define: the page is part of the file, and is shared */
    TABLE_FLAGS = PTE_PRESENT | PTE_WRITABLE | PTE_USER,
};

static unsigned index_at(unsigned level, uint64_t address)
{
    return (address >> (PAGE_SHIFT + level * LEVEL_BITS)) % TABLE_ENTRIES;
}

static void *target_of(uint64_t entry)
{
    return physical_to_virtual(entry & PTE_ADDRESS);
}

/* The address's entry. nullptr if a table on the way is missing, and cannot or may not be made. */
static uint64_t *find_entry(uint64_t *table, uint64_t address, bool create)
{
    for (unsigned level = ROOT_LEVEL; level > 0; level--) {
        uint64_t *entry = &table[index_at(level, address)];

        if (!(*entry & PTE_PRESENT)) {
            void *below = create ? pages_allocate_zeroed(PAGE_SIZE) : nullptr;

            if (!below)
                return nullptr;
            __atomic_store_n(entry, virtual_to_physical(below) | TABLE_FLAGS, __ATOMIC_RELEASE);
        }
        table = target_of(*entry);
    }
    return &table[index_at(0, address)];
}

bool user_page_is_mapped(uint64_t address)
{
    uint64_t entry = *(const uint64_t *)target_of(read_cr3());

    if (address >= USER_END)
        return false;
#pragma GCC unroll 3
    for (unsigned level = ROOT_LEVEL; level-- > 0;) {
        if (!(entry & PTE_PRESENT))
            return false;
        entry = ((const uint64_t *)target_of(entry))[index_at(level, address)];
    }
    return entry & PTE_PRESENT;
}

static void free_entry(uint64_t entry, unsigned level)
{
    uint64_t *below = target_of(entry);

    if (!(entry & PTE_PRESENT) || (entry & PTE_BORROWED))
        return;
    for (unsigned i = 0; level > 0 && i < TABLE_ENTRIES; i++) {
        if (below[i])
            free_entry(below[i], level - 1);
    }
    pages_free(below, PAGE_SIZE);
}

/* A read-only page is shared, or else left out: the copy can get it from the file. */
static bool copy_entry(uint64_t *copy, uint64_t entry, unsigned level)
{
    const uint64_t *below = target_of(entry);
    uint64_t *below_copy;

    if (entry & PTE_BORROWED)
        *copy = entry;
    if (!(entry & PTE_WRITABLE))
        return true;
    below_copy = level > 0 ? pages_allocate_zeroed(PAGE_SIZE) : pages_allocate(PAGE_SIZE);
    if (!below_copy)
        return false;
    *copy = virtual_to_physical(below_copy) | (entry & ~PTE_ADDRESS);
    if (level == 0)
        memcpy(below_copy, below, PAGE_SIZE);
    for (unsigned i = 0; level > 0 && i < TABLE_ENTRIES; i++) {
        if (below[i] && !copy_entry(&below_copy[i], below[i], level - 1))
            return false;
    }
    return true;
}

static bool create_root(struct space *space)
{
    space->root = pages_allocate(PAGE_SIZE);
    if (space->root)
        memcpy(space->root, boot_page_table, PAGE_SIZE);
    return space->root;
}

static long fail(struct space *space, enum abi_error error)
{
    space_destroy(space);
    return -(long)error;
}

long space_create(struct space *space, const char *path)
{
    const struct segment *last;

    *space = (struct space){.file = file_open(path)};
    if (!space->file)
        return -ABI_ENOENT;
    if (!elf_read_program(space->file->contents, &space->program))
        return fail(space, ABI_ENOEXEC);
    last = &space->program.segments[space->program.segment_count - 1];
    space->heap_start = page_round_up(last->start + last->size);
    space->heap_end = space->heap_start;
    return create_root(space) ? 0 : fail(space, ABI_ENOMEM);
}

long space_copy(struct space *copy, struct space *original)
{
    bool copied;

    spin_lock(&original->lock);
    *copy = *original;
    copy->lock = (struct spinlock){};
    file_hold(copy->file);
    copied = create_root(copy) && copy_entry(&copy->root[0], original->root[0], ROOT_LEVEL);
    spin_unlock(&original->lock);
    return copied ? 0 : fail(copy, ABI_ENOMEM);
}

void space_free_memory(struct space *space)
{
    if (!space->root)
        return;
    free_entry(space->root[0], ROOT_LEVEL);
    pages_free(space->root, PAGE_SIZE);
    space->root = nullptr;
}

void space_destroy(struct space *space)
{
    space_free_memory(space);
    file_release(space->file);
    space->file = nullptr;
}

void space_activate(const struct space *space)
{
    this_cpu()->known_stack_page = NO_PAGE_FOR_NOW;
    write_cr3(virtual_to_physical(space->root ? space->root : boot_page_table));
    this_cpu()->known_stack_page = NO_PAGE;
}

/* What belongs at a page. The heap and the stacks count as segments with nothing in the file. */
static const struct segment *segment_at(const struct space *space, uint64_t page)
{
    static const struct segment zeros = {.writable = true};

    if (page >= USER_HEAP_END)
        return page % USER_STACK_SIZE >= USER_STACK_GUARD ? &zeros : nullptr;
    if (page >= space->heap_start)
        return page < space->heap_end ? &zeros : nullptr;
    for (unsigned i = 0; i < space->program.segment_count; i++) {
        const struct segment *segment = &space->program.segments[i];

        if (page >= page_round_down(segment->start) && page < segment->start + segment->size)
            return segment;
    }
    return nullptr;
}

/* Gives an empty entry its page. */
static enum fault populate(uint64_t *entry, uint64_t page, const struct segment *segment,
                           const uint8_t *file)
{
    uint64_t start = max(page, segment->start);
    uint64_t end = min(page + PAGE_SIZE, segment->start + segment->file_size);
    size_t size = start < end ? end - start : 0;
    const uint8_t *source = size ? file + segment->file_offset + (start - segment->start) : nullptr;
    uint64_t flags = PTE_PRESENT | PTE_USER | (segment->writable ? PTE_WRITABLE : 0);
    uint8_t *memory;

    if (!segment->writable && size == PAGE_SIZE && (uintptr_t)source % PAGE_SIZE == 0) {
        *entry = virtual_to_physical(source) | flags | PTE_BORROWED;
        return FAULT_MAJOR;
    }
    memory = size == PAGE_SIZE ? pages_allocate(PAGE_SIZE) : pages_allocate_zeroed(PAGE_SIZE);
    if (!memory)
        return FAULT_NO_MEMORY;
    if (size)
        memcpy(memory + (start - page), source, size);
    __atomic_store_n(entry, virtual_to_physical(memory) | flags, __ATOMIC_RELEASE);
    return size ? FAULT_MAJOR : FAULT_MINOR;
}

/* Needs the lock. Sets `*memory` to the page, unless it fails. */
static enum fault map_page(struct space *space, uint64_t page, bool write, uint8_t **memory)
{
    const struct segment *segment = page < USER_END ? segment_at(space, page) : nullptr;
    enum fault kind = FAULT_MINOR;
    uint64_t *entry;

    if (!segment || (write && !segment->writable))
        return FAULT_ILLEGAL;
    entry = find_entry(space->root, page, true);
    if (!entry)
        return FAULT_NO_MEMORY;
    if (!(*entry & PTE_PRESENT))
        kind = populate(entry, page, segment, space->file->contents.data);
    if (*entry & PTE_PRESENT)
        *memory = target_of(*entry);
    return kind;
}

enum fault space_fault(struct space *space, uint64_t address, bool write)
{
    uint8_t *memory;
    enum fault kind;

    spin_lock(&space->lock);
    kind = map_page(space, page_round_down(address), write, &memory);
    spin_unlock(&space->lock);
    return kind;
}

/* Whatever the heap grows into must be zeros. Pages that other CPUs may know stay mapped. */
static void discard(struct space *space, uint64_t start, uint64_t end, bool may_unmap)
{
    for (uint64_t page = page_round_down(start); page < end; page += PAGE_SIZE) {
        uint64_t *entry = find_entry(space->root, page, false);
        size_t kept = max(start, page) - page;
        uint8_t *memory;

        if (!entry || !(*entry & PTE_PRESENT))
            continue;
        memory = target_of(*entry);
        if (kept > 0 || !may_unmap) {
            memset(memory + kept, 0, PAGE_SIZE - kept);
        } else {
            *entry = 0;
            invalidate_page(page);
            pages_free(memory, PAGE_SIZE);
        }
    }
}

long space_resize_heap(struct space *space, int64_t change, bool only_thread)
{
    /* A heap larger than memory could only end in a kill; better that malloc() fails. */
    uint64_t largest = min(page_total() * PAGE_SIZE, USER_HEAP_END - space->heap_start);
    long result = -ABI_ENOMEM;
    uint64_t new_end;

    spin_lock(&space->lock);
    new_end = space->heap_end + change;
    if (new_end - space->heap_start <= largest) {
        if (change < 0)
            discard(space, new_end, space->heap_end, only_thread);
        result = (long)space->heap_end;
        space->heap_end = new_end;
    }
    spin_unlock(&space->lock);
    return result;
}

/* Where a user address is in the direct map, or nullptr. Cuts `*size` to the end of that page. */
static uint8_t *reach(struct space *space, uint64_t address, size_t *size, bool write)
{
    uint8_t *memory = nullptr;

    spin_lock(&space->lock);
    map_page(space, page_round_down(address), write, &memory);
    spin_unlock(&space->lock);
    *size = min(*size, PAGE_SIZE - address % PAGE_SIZE);
    return memory ? memory + address % PAGE_SIZE : nullptr;
}

static bool transfer(struct space *space, uint8_t *kernel, uint64_t user, size_t size, bool write)
{
    for (size_t done = 0; done < size;) {
        size_t piece = size - done;
        uint8_t *memory = reach(space, user + done, &piece, write);

        if (!memory)
            return false;
        if (write)
            memcpy(memory, kernel + done, piece);
        else
            memcpy(kernel + done, memory, piece);
        done += piece;
    }
    return true;
}

bool space_read(struct space *space, void *to, uint64_t from, size_t size)
{
    return transfer(space, to, from, size, false);
}

bool space_write(struct space *space, uint64_t to, const void *from, size_t size)
{
    return transfer(space, (uint8_t *)from, to, size, true);
}

long space_read_text(struct space *space, char *to, uint64_t from, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t piece = size - done;
        const uint8_t *memory = reach(space, from + done, &piece, false);

        if (!memory)
            return -ABI_EFAULT;
        for (size_t i = 0; i < piece; i++, done++) {
            to[done] = (char)memory[i];
            if (to[done] == '\0')
                return (long)done;
        }
    }
    if (size > 0)
        to[size - 1] = '\0';
    return -ABI_E2BIG;
}
