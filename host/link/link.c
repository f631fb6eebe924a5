/* Chooses a link by its prefix, and checks what every link brings. */
#include "host/link/link.h"

#include <string.h>

#include "host/base/error.h"
#include "host/link/log.h"
#include "host/link/memory.h"
#include "host/link/stream.h"

static const struct link_type *const link_types[] = {
    &memory_link, &serial_link, &unix_link, &tcp_link, &usb_link, &log_link, nullptr,
};

static const struct link_type *choose_type(const char *name, const char **address, GError **error)
{
    g_autoptr(GString) forms = g_string_new(nullptr);

    for (const struct link_type *const *type = link_types; *type; type++) {
        const size_t colon = strlen((*type)->prefix) - 1;

        /* With no address to follow it, as in "usb", the colon may be left out. */
        if (strncmp(name, (*type)->prefix, colon) == 0 &&
            (name[colon] == ':' || (name[colon] == '\0' && (*type)->form[0] == '['))) {
            *address = name + colon + (name[colon] == ':');
            return *type;
        }
        g_string_append_printf(forms, "%s%s%s", forms->len ? ", " : "", (*type)->prefix,
                               (*type)->form);
    }
    *address = name;
    if (g_file_test(name, G_FILE_TEST_IS_REGULAR))
        return memory_is_image(name) ? &memory_link : &log_link;
    (void)refuse(error, "'%s' is neither a file nor a link (use one of %s)", name, forms->str);
    return nullptr;
}

struct link *link_open(const char *name, enum link_access access, GError **error)
{
    const char *address;
    const struct link_type *type = choose_type(name, &address, error);

    if (!type)
        return nullptr;
    if (access == LINK_CONTROL && !type->send) {
        (void)refuse(error, "%s is no running target (bareperf pull saves what it holds)", name);
        return nullptr;
    }
    return type->open(address, access, error);
}

const char *link_file(const char *name)
{
    const char *address;
    const struct link_type *type = choose_type(name, &address, nullptr);

    return type == &memory_link || type == &log_link ? address : nullptr;
}

void link_close(struct link *link)
{
    g_free(link->name);
    link->type->close(link);
}

static bool is_power_of_two(uint32_t value)
{
    return value != 0 && (value & (value - 1)) == 0;
}

static bool has_sound_measurement(const struct bp_control *control)
{
    const struct bp_geometry *geometry = &control->geometry;
    const struct bp_settings *settings = &control->settings;
    const uint64_t ring_size = (uint64_t)geometry->block_size * geometry->block_count;

    return control->state.phase <= BP_PHASE_FINISHED && settings->event_count <= BP_EVENT_CODES &&
           settings->pid_count + settings->tid_count <= BP_MAX_IDS &&
           is_power_of_two(geometry->block_count) && is_power_of_two(geometry->block_size) &&
           geometry->block_size >= BP_BLOCK_MIN && geometry->block_size <= BP_BLOCK_MAX &&
           sizeof(struct bp_ring) + ring_size <= geometry->ring_stride;
}

bool link_check_control(const struct bp_control *control, GError **error)
{
    const struct bp_target *target = &control->target;

    if (control->version != BP_FORMAT_VERSION)
        return refuse(error,
                      "the target's buffers have format version %u, and this bareperf reads %d "
                      "(build the target's core and the command from one release)",
                      control->version, BP_FORMAT_VERSION);
    if (memcmp(control->signature, BP_SIGNATURE, BP_SIGNATURE_SIZE) != 0 || target->cpus == 0 ||
        target->cpus > BP_MAX_CPUS || target->clock_hz == 0 ||
        target->build_id_size > BP_BUILD_ID_MAX ||
        (control->state.phase != BP_PHASE_IDLE && !has_sound_measurement(control)))
        return refuse(error, "the control block is damaged (did the target write over it?)");
    return true;
}

uint32_t link_oldest_block(const struct bp_geometry *geometry, uint32_t head, uint32_t wanted)
{
    const uint32_t most_sealed = geometry->block_count - 1;

    return head - wanted > most_sealed ? head - most_sealed : wanted;
}
