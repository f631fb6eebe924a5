/* Prints the buffers as console text, for a target with no agent. */
#include "kernel/counter/core.h"
#include "kernel/counter/crc.h"

enum {
    LINE_BYTES = 48, /* with the prefix, 76 columns */
};

static void print_line(const struct bp_port *port, enum bp_text_kind kind, const uint8_t *bytes,
                       size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    for (const char *prefix = BP_TEXT_PREFIX; *prefix; prefix++)
        port->put_char(*prefix);
    port->put_char((char)kind);
    port->put_char(' ');
    for (size_t start = 0; start < size; start += 3) {
        uint32_t group = 0;

        for (size_t i = start; i < start + 3; i++)
            group = group << 8 | (i < size ? bytes[i] : 0);
        for (size_t digit = 0; digit < 4; digit++, group <<= 6)
            port->put_char(start + digit <= size ? digits[group >> 18 & 63] : '=');
    }
    port->put_char('\n');
}

static void print_object(const struct bp_port *port, enum bp_text_kind kind, const void *object,
                         size_t size)
{
    uint32_t crc = 0;

    /* Each line is copied first, so the CRC fits what was printed even if the object changes. */
    for (size_t start = 0; start < size; start += LINE_BYTES) {
        const size_t length = size - start < LINE_BYTES ? size - start : LINE_BYTES;
        uint8_t line[LINE_BYTES];

        memcpy(line, (const uint8_t *)object + start, length);
        crc = bp_crc32(crc, line, length);
        print_line(port, start == 0 ? kind : BP_TEXT_MORE, line, length);
    }
    print_line(port, BP_TEXT_CRC, (const uint8_t *)&crc, sizeof crc);
}

/* `ended`: the open block will not grow, so it is printed too. */
static void print_ring(const struct bp_system *system, uint32_t cpu, bool ended)
{
    const struct bp_geometry *geometry = &system->control->geometry;
    struct bp_ring *ring = bp_ring_of(system->control, cpu);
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
    const struct bp_control *control = system->control;
    const struct bp_state state = control->state;
    const bool ended = state.phase == BP_PHASE_FINISHED || state.crashed;
    const bool new_run = state.run != system->printed.run;
    const bool was_ended = system->printed.phase == BP_PHASE_FINISHED || system->printed.crashed;

    if (was_ended && !new_run)
        return;
    if (new_run || ended)
        print_object(system->port, BP_TEXT_CONTROL, control,
                     offsetof(struct bp_control, events) +
                         control->settings.event_count * sizeof *control->events);
    system->printed = state;
    /* A flight recorder's blocks are only safe to read once it has stopped. */
    if (!ended && (control->settings.flags & BP_OVERWRITE))
        return;
    for (uint32_t cpu = 0; cpu < control->target.cpus; cpu++)
        print_ring(system, cpu, ended);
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
    } while (!BP_SMALLEST && !state->crashed && system->stream_stopped &&
             state->phase == BP_PHASE_OPEN);
}
