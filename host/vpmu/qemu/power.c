/*
 * A write that switches the machine off only asks QEMU's main thread to do that. The CPUs run on
 * until it has, for as long as the host decides. So that a run ends on the same instruction each
 * time, no block is opened once that has been asked.
 */
#include <stdatomic.h>

#include "host/vpmu/qemu/plugin.h"

/* The main thread takes the request away before it stops the CPUs, and so first copies it here. */
static atomic_bool request_seen;

static void see_request(struct qemu_notifier *, void *)
{
    request_seen = qemu_shutdown_requested_get() != 0;
}

bool plugin_is_switched_off(void)
{
    return qemu_shutdown_requested_get() || request_seen;
}

static void attach(void)
{
    static struct qemu_notifier notifier = {.notify = see_request};

    main_loop_poll_add_notifier(&notifier);
}

/* Whatever the port, the block after such a write must not simply pass. */
static void translate(struct vpmu_block *block, struct qemu_tb *tb)
{
    for (unsigned i = 0; i < block->length; i++) {
        if (block->instructions[i].role == VPMU_ROLE_OUTPUT)
            qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(tb, i), go_slowly,
                                                   QEMU_NO_REGISTERS, nullptr);
    }
}

const struct face power_face = {.attach = attach, .translate = translate};
