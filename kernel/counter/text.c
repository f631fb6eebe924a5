/* Prints the buffers as console text, for a target with no agent. */
#include "kernel/counter/core.h"
#include "kernel/counter/crc.h"

enum {
    LINE_BYTES = 48, /* with the prefix, 76 columns */
};

/* Returns `crc`, taken on over the line's bytes. */
static uint32_t print_line(void (*put_char)(char), enum bp_text_kind kind, const void *bytes,
                           unsigned size, uint32_t crc)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint8_t line[LINE_BYTES + 1];

    /* It is copied first, so the CRC fits what was printed even if the object changes. */
    memcpy(line, bytes, size);
    line[size] = 0;
    for (const char *prefix = BP_TEXT_PREFIX; *prefix; prefix++)
        put_char(*prefix);
    put_char((char)kind);
    put_char(' ');
    for (unsigned digit = 0; digit * 6 < size * 8 || digit % 4 != 0; digit++) {
        const unsigned byte = digit * 6 / 8;
        const unsigned shift = 10 - digit * 6 % 8;

        put_char(byte < size ? digits[(line[byte] << 8 | line[byte + 1]) >> shift & 63] : '=');
    }
    put_char('\n');
    return bp_crc32(crc, line, size);
}

static void print_object(const struct bp_port *port, enum bp_text_kind kind, const void *object,
                         unsigned size)
{
    const uint8_t *next = object;
    uint32_t crc = 0;

    for (; size > LINE_BYTES; size -= LINE_BYTES, next += LINE_BYTES, kind = BP_TEXT_MORE)
        crc = print_line(port->put_char, kind, next, LINE_BYTES, crc);
    crc = print_line(port->put_char, kind, next, size, crc);
    print_line(port->put_char, BP_TEXT_CRC, &crc, sizeof crc, 0);
}

/* `ended`: the open block will not grow, so it is printed too. */
static void print_ring(const struct bp_system *system, struct bp_ring *ring, bool ended)
{
    const struct bp_geometry *geometry = &system->control->geometry;
    const uint32_t end = BP_OBSERVE(ring->head) + ended;
    uint32_t sequence = ring->tail;

    if (end - sequence > geometry->block_count)
        sequence = end - geometry->block_count;
    for (; sequence != end; sequence++) {
        const struct bp_block *block =
            (const struct bp_block *)((uint8_t *)ring + bp_block_offset(geometry, sequence));

        print_object(system->port, BP_TEXT_BLOCK, block, sizeof *block + block->length);
        BP_PUBLISH(ring->tail, sequence + 1);
    }
}

static void print_rings(struct bp_system *system)
{
    struct bp_control *control = system->control;
    const bool ended = control->state.phase == BP_PHASE_FINISHED || control->state.crashed;
    const bool new_run = control->state.run != system->printed_run;

    if (system->printed_end && !new_run)
        return;
    system->printed_run = control->state.run;
    system->printed_end = ended;
    if (new_run || ended)
        print_object(system->port, BP_TEXT_CONTROL, control,
                     offsetof(struct bp_control, events) +
                         control->settings.event_count * sizeof *control->events);
    /* A flight recorder's blocks are only safe to read once it has stopped. */
    if (!ended && (control->settings.flags & BP_OVERWRITE))
        return;
    for (uint32_t cpu = 0; cpu < control->target.cpus; cpu++)
        print_ring(system, bp_ring_of(control, cpu), ended);
}

void bp_print_blocks(struct bp_system *system)
{
    const struct bp_state *state = &system->control->state;

    if (!system->port->put_char || state->phase == BP_PHASE_IDLE)
        return;
    /* Printing frees blocks, and so lets a stopped measurement write its last records. */
    do {
        if (!BP_SMALLEST && !state->crashed)
            bp_catch_up(system);
        print_rings(system);
    } while (!BP_SMALLEST && system->stream_stopped && !system->printed_end);
}
