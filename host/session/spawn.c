/* Sends a program's file to the agent piece by piece, and then its arguments. */
#include "host/session/spawn.h"

#include "host/base/error.h"
#include "host/session/refusal.h"

constexpr double LOAD_OVERHEAD = 1.3; /* bytes on a slow line, for each of the file */

enum {
    PIECE_MAX = BP_MESSAGE_MAX - sizeof(struct bp_request) - sizeof(struct bp_load)
};

static bool check_reply(const struct program *program, const struct target *target, GError **error)
{
    return target->reply.status == BP_OK ||
           refuse(error, "the target cannot run %s: %s", program->name,
                  refusal_text(target->reply.status));
}

static void announce_wait(const struct program *program, size_t size, uint32_t bytes_per_second)
{
    const double seconds = bytes_per_second ? LOAD_OVERHEAD * (double)size / bytes_per_second : 0;

    if (seconds >= SECONDS_WORTH_A_NOTE)
        note("sending %s (%zu bytes) takes about %.0f s", program->name, size, seconds);
}

static bool load(const struct program *program, struct target *target, GError **error)
{
    size_t size;
    const uint8_t *const bytes = g_bytes_get_data(program->file, &size);
    struct bp_load piece = {.file_size = (uint32_t)size};

    announce_wait(program, size, target->link->bytes_per_second);
    g_strlcpy(piece.name, program->name, sizeof piece.name);
    for (size_t offset = 0; offset < size; offset += PIECE_MAX) {
        piece.offset = (uint32_t)offset;
        if (!target_ask(target, BP_REQUEST_LOAD, (struct bp_bytes){&piece, sizeof piece},
                        (struct bp_bytes){bytes + offset, MIN(PIECE_MAX, size - offset)}, error) ||
            !check_reply(program, target, error))
            return false;
    }
    return true;
}

bool spawn_program(const struct program *program, struct target *target, uint32_t *pid,
                   GError **error)
{
    const struct bp_bytes arguments = {program->arguments->data, program->arguments->len};

    if ((program->file && !load(program, target, error)) ||
        !target_ask(target, BP_REQUEST_SPAWN, arguments, (struct bp_bytes){}, error))
        return false;
    *pid = target->reply.value;
    return check_reply(program, target, error);
}
