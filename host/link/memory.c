/* The reader's side of the rings, and the host's side of the mailbox. */
#include "host/link/memory.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/link/scan.h"

enum {
    POLL_MS = 5
};

struct memory {
    struct link link;
    enum link_access access;
    struct memory_image image;
    struct shared_area area;
    /* Only this checked copy is used to find anything in the area. */
    struct bp_control control;
    uint32_t asked;
    bool reading;               /* `next` is for control.state.run */
    uint32_t next[BP_MAX_CPUS]; /* the first block of each ring that was not taken yet */
};

union block_copy {
    struct bp_block header;
    uint8_t bytes[BP_BLOCK_MAX];
};

static void memory_close(struct link *link)
{
    struct memory *memory = (struct memory *)link;

    if (memory->image.bytes)
        munmap(memory->image.bytes, memory->image.size);
    if (memory->image.fd >= 0)
        close(memory->image.fd);
    g_free(memory);
}

static bool map_image(struct memory *memory, GError **error)
{
    const bool writes = memory->access == LINK_CONTROL;
    const char *const name = memory->link.name;
    const int fd = memory->image.fd;
    struct stat status;

    if (fd < 0 || fstat(fd, &status) != 0)
        return refuse(error, "cannot open %s: %s", name, g_strerror(errno));
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return refuse(error, "%s is empty or no plain file (give a target's RAM, or a dump)", name);
    if (writes && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return refuse(error, "%s is in use by another bareperf (end that one first)", name);

    void *bytes =
        mmap(nullptr, status.st_size, PROT_READ | (writes ? PROT_WRITE : 0), MAP_SHARED, fd, 0);

    if (bytes == MAP_FAILED)
        return refuse(error, "cannot map %s: %s", name, g_strerror(errno));
    memory->image.bytes = bytes;
    memory->image.size = status.st_size;
    return true;
}

static struct link *memory_open(const char *path, enum link_access access, GError **error)
{
    const int mode = access == LINK_CONTROL ? O_RDWR : O_RDONLY;
    struct memory *memory = g_new0(struct memory, 1);

    memory->link = (struct link){&memory_link, g_strdup(path)};
    memory->access = access;
    memory->image.fd = open(path, mode | O_CLOEXEC | O_NONBLOCK);
    if (map_image(memory, error))
        return &memory->link;
    link_close(&memory->link);
    return nullptr;
}

bool memory_is_image(const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    char start[BP_AREA_ALIGNMENT] = {};

    /* The memory link will say what is wrong with it. */
    if (fd < 0)
        return true;

    const bool whole_pages = lseek(fd, 0, SEEK_END) % BP_AREA_ALIGNMENT == 0;
    const bool binary = pread(fd, start, sizeof start, 0) > 0 && memchr(start, 0, sizeof start);

    close(fd);
    return memcmp(start, ELFMAG, SELFMAG) == 0 || scan_is_compressed(start, sizeof start) ||
           (whole_pages && binary);
}

static bool find_control(struct memory *memory, GError **error)
{
    struct shared_area area;

    if (!scan_for_area(&memory->image, &area, error) ||
        !area_read_control(&area, &memory->control, error)) {
        g_prefix_error(error, "%s: ", memory->link.name);
        return false;
    }
    memory->area = area;
    return true;
}

static bool refresh_control(struct memory *memory, GError **error)
{
    const char *const name = memory->link.name;
    struct bp_control fresh;
    struct stat status;

    /* Touching a page that has been cut off would end the command with SIGBUS. */
    if (fstat(memory->image.fd, &status) != 0 || (size_t)status.st_size < memory->image.size) {
        memory->control.state.phase = BP_PHASE_IDLE;
        return lose_target(error, "%s was cut short while in use", name);
    }
    if (!area_read_control(&memory->area, &fresh, nullptr))
        return lose_target(error, "the control block in %s was overwritten (did it reboot?)", name);
    if (fresh.boot_id != memory->control.boot_id || fresh.state.run < memory->control.state.run ||
        fresh.target.cpus != memory->control.target.cpus) {
        memory->control.state.phase = BP_PHASE_IDLE;
        return lose_target(error, "the target in %s has rebooted", name);
    }
    if (fresh.state.run != memory->control.state.run)
        memory->reading = false;
    memory->control = fresh;
    return true;
}

static bool memory_read_control(struct link *link, struct bp_control *control, GError **error)
{
    struct memory *memory = (struct memory *)link;

    if (!(memory->area.start ? refresh_control(memory, error) : find_control(memory, error)))
        return false;
    *control = memory->control;
    return true;
}

static struct bp_ring *ring_of(const struct memory *memory, uint32_t cpu)
{
    return (struct bp_ring *)(memory->area.start + bp_ring_offset(&memory->control.geometry, cpu));
}

/* False if the block is damaged, or a flight recorder has written over it meanwhile. */
static bool copy_block(const struct memory *memory, uint32_t cpu, uint32_t sequence,
                       union block_copy *copy)
{
    const struct bp_geometry *geometry = &memory->control.geometry;
    const struct bp_ring *ring = ring_of(memory, cpu);
    const uint8_t *const block = (const uint8_t *)ring + bp_block_offset(geometry, sequence);
    const uint16_t *const published = (const void *)(block + offsetof(struct bp_block, length));
    const bool sealed = BP_OBSERVE(ring->head) != sequence;
    const uint16_t length = BP_OBSERVE(*published);

    if (length > geometry->block_size - sizeof copy->header)
        return false;
    memcpy(copy, block, sizeof copy->header + length);
    copy->header.length = length;
    if (!sealed)
        copy->header.end_time = 0;

    /* The head is read again only after the copy is whole. */
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return BP_OBSERVE(ring->head) - sequence < geometry->block_count &&
           copy->header.sequence == sequence && copy->header.cpu == cpu;
}

static bool take_block(struct memory *memory, uint32_t cpu, const struct block_sink *sink,
                       GError **error)
{
    union block_copy copy;

    /* The decoder reports a block that is left out, by the gap in the sequence. */
    return !copy_block(memory, cpu, memory->next[cpu], &copy) ||
           sink->take(sink->context, &copy.header, error);
}

/* Moves a ring's `next` up to the oldest block that is still there, and returns its head. */
static uint32_t catch_up(struct memory *memory, uint32_t cpu)
{
    const struct bp_ring *ring = ring_of(memory, cpu);
    const uint32_t head = BP_OBSERVE(ring->head);

    if (!memory->reading)
        memory->next[cpu] = memory->access == LINK_CONTROL ? BP_OBSERVE(ring->tail) : 0;
    memory->next[cpu] = link_oldest_block(&memory->control.geometry, head, memory->next[cpu]);
    return head;
}

static bool memory_take_blocks(struct link *link, enum link_blocks which,
                               const struct block_sink *sink, GError **error)
{
    struct memory *memory = (struct memory *)link;
    const uint32_t cpus = memory->control.target.cpus;
    uint32_t heads[BP_MAX_CPUS];

    if (memory->control.state.phase == BP_PHASE_IDLE)
        return true;
    for (uint32_t cpu = 0; cpu < cpus; cpu++)
        heads[cpu] = catch_up(memory, cpu);
    memory->reading = true;

    /* The CPUs take turns, so that whoever merges them need not keep a whole ring. */
    for (bool more = true; more;) {
        more = false;
        for (uint32_t cpu = 0; cpu < cpus; cpu++) {
            if (memory->next[cpu] == heads[cpu])
                continue;
            if (!take_block(memory, cpu, sink, error))
                return false;
            memory->next[cpu]++;
            if (memory->access == LINK_CONTROL)
                BP_PUBLISH(ring_of(memory, cpu)->tail, memory->next[cpu]);
            more = true;
        }
    }
    for (uint32_t cpu = 0; which == LINK_ALL && cpu < cpus; cpu++) {
        if (!take_block(memory, cpu, sink, error))
            return false;
    }
    return true;
}

static struct bp_mailbox *mailbox_of(const struct memory *memory)
{
    return (struct bp_mailbox *)(memory->area.start + memory->control.mailbox_offset);
}

static bool memory_send(struct link *link, const void *request, size_t size, GError **error)
{
    struct memory *memory = (struct memory *)link;
    struct bp_mailbox *mailbox = mailbox_of(memory);

    (void)error;
    memcpy(mailbox->message, request, size);
    mailbox->size = (uint32_t)size;
    memory->asked = BP_OBSERVE(mailbox->asked) + 1;
    BP_PUBLISH(mailbox->asked, memory->asked);
    return true;
}

static bool memory_receive(struct link *link, GByteArray *reply, GError **error)
{
    const struct memory *memory = (struct memory *)link;
    const struct bp_mailbox *mailbox = mailbox_of(memory);

    if (BP_OBSERVE(mailbox->answered) != memory->asked)
        return true;

    const uint32_t size = BP_OBSERVE(mailbox->size);

    if (size == 0 || size > BP_MESSAGE_MAX)
        return lose_target(error, "the mailbox in %s is damaged", link->name);
    g_byte_array_append(reply, mailbox->message, size);
    return true;
}

static uint32_t memory_heartbeat(struct link *link, uint32_t cpu)
{
    return BP_OBSERVE(ring_of((struct memory *)link, cpu)->heartbeat);
}

static bool memory_wait(struct link *link, GError **error)
{
    (void)link;
    (void)error;
    poll(nullptr, 0, POLL_MS);
    return true;
}

const struct link_type memory_link = {
    .prefix = "mem:",
    .form = "FILE",
    .open = memory_open,
    .read_control = memory_read_control,
    .take_blocks = memory_take_blocks,
    .close = memory_close,
    .send = memory_send,
    .receive = memory_receive,
    .heartbeat = memory_heartbeat,
    .wait = memory_wait,
};
