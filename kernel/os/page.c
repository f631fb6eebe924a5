/*
 * The page allocator: a bitmap, searched from the lowest free page. It never touches a page that it
 * has not handed out, so an emulator's host pays only for memory that is used.
 */
#include "kernel/os/page.h"

#include "kernel/os/log.h"
#include "kernel/os/spinlock.h"
#include "kernel/os/string.h"

constexpr int WORD_BITS = 64;
constexpr uint64_t DIRECTORY_SPAN = (uint64_t)TABLE_ENTRIES * LARGE_PAGE_SIZE;

static struct spinlock lock;
static uint64_t *bitmap; /* a set bit is a free page */
static size_t bitmap_pages;
static size_t lowest_free; /* no page below it is free */
static size_t total_count;
static size_t free_count;

static size_t pages_for(size_t size)
{
    return page_round_up(size) / PAGE_SIZE;
}

static void mark(size_t page, size_t count, bool free)
{
    free_count += free ? count : -count;
    while (count > 0) {
        size_t bits = min(count, WORD_BITS - page % WORD_BITS);
        uint64_t mask = (bits < WORD_BITS ? (UINT64_C(1) << bits) - 1 : UINT64_MAX)
                        << page % WORD_BITS;
        uint64_t *word = &bitmap[page / WORD_BITS];

        *word = free ? *word | mask : *word & ~mask;
        page += bits;
        count -= bits;
    }
}

/* The first page from `page` on that is free, or that is not; `limit` if there is none before. */
static size_t find(size_t page, size_t limit, bool free)
{
    while (page < limit) {
        uint64_t word = bitmap[page / WORD_BITS];
        uint64_t matches = (free ? word : ~word) >> page % WORD_BITS;

        if (matches)
            return min(page + __builtin_ctzll(matches), limit);
        page += WORD_BITS - page % WORD_BITS;
    }
    return limit;
}

void *pages_allocate(size_t size)
{
    size_t count = pages_for(size);
    void *pages = nullptr;

    spin_lock(&lock);
    lowest_free = find(lowest_free, bitmap_pages, true);
    for (size_t first = lowest_free; first + count <= bitmap_pages;) {
        size_t end = find(first, first + count, false);

        if (end == first + count) {
            mark(first, count, false);
            pages = physical_to_virtual(first * PAGE_SIZE);
            break;
        }
        first = find(end, bitmap_pages, true);
    }
    spin_unlock(&lock);
    return pages;
}

void *pages_allocate_zeroed(size_t size)
{
    void *pages = pages_allocate(size);

    return pages ? memset(pages, 0, size) : nullptr;
}

void pages_free(void *pages, size_t size)
{
    size_t first = virtual_to_physical(pages) / PAGE_SIZE;

    spin_lock(&lock);
    mark(first, pages_for(size), true);
    lowest_free = min(lowest_free, first);
    spin_unlock(&lock);
}

size_t page_total(void)
{
    return total_count;
}

size_t page_free_count(void)
{
    return __atomic_load_n(&free_count, __ATOMIC_RELAXED);
}

static uint64_t find_room(const struct memory_map *map, size_t size)
{
    for (unsigned i = 0; i < map->count; i++) {
        struct memory_range range = map->ranges[i];

        if (range.start + size <= min(range.end, BOOT_MAPPED_BYTES))
            return range.start;
    }
    panic("the loader's memory map has no room for the page bitmap");
}

/* The lowest pages go first, so the tables come from memory that is mapped already. */
static void extend_direct_map(struct memory_range range)
{
    uint64_t *directories = physical_to_virtual(boot_page_table[0] & PTE_ADDRESS);

    for (size_t i = range.start / DIRECTORY_SPAN; i * DIRECTORY_SPAN < range.end; i++) {
        uint64_t *directory;

        if (directories[i] & PTE_PRESENT)
            continue;
        directory = pages_allocate(PAGE_SIZE);
        for (uint64_t entry = 0; entry < TABLE_ENTRIES; entry++) {
            directory[entry] = (i * DIRECTORY_SPAN + entry * LARGE_PAGE_SIZE) | PTE_LARGE |
                               PTE_WRITABLE | PTE_PRESENT;
        }
        directories[i] = virtual_to_physical(directory) | PTE_WRITABLE | PTE_PRESENT;
    }
}

void *page_map_device(struct memory_range range)
{
    if (range.start >= DIRECT_MAP_BYTES || range.end > DIRECT_MAP_BYTES)
        return nullptr;
    extend_direct_map(range);
    return physical_to_virtual(range.start);
}

void page_init(const struct memory_map *free_memory)
{
    const struct memory_range *ranges = free_memory->ranges;
    size_t bitmap_size;
    uint64_t bitmap_address;

    for (unsigned i = 0; i < free_memory->count; i++)
        bitmap_pages = max(bitmap_pages, ranges[i].end / PAGE_SIZE);
    bitmap_size = (bitmap_pages / WORD_BITS + 1) * sizeof *bitmap;
    bitmap_address = find_room(free_memory, bitmap_size);
    bitmap = memset(physical_to_virtual(bitmap_address), 0, bitmap_size);

    for (unsigned i = 0; i < free_memory->count; i++)
        mark(ranges[i].start / PAGE_SIZE, pages_for(ranges[i].end - ranges[i].start), true);
    total_count = free_count;
    mark(bitmap_address / PAGE_SIZE, pages_for(bitmap_size), false);
    for (unsigned i = 0; i < free_memory->count; i++)
        extend_direct_map(ranges[i]);
}
