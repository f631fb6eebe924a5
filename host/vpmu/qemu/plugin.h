/*
 * The plugin's state, and its faces. The core keeps the model in step with QEMU; a face puts the
 * model to some use. Under -icount one thread runs every CPU, so nothing here has a lock.
 */
#ifndef HOST_VPMU_QEMU_PLUGIN_H
#define HOST_VPMU_QEMU_PLUGIN_H

#include "host/vpmu/cpu_model.h"
#include "host/vpmu/model/cpu.h"
#include "host/vpmu/qemu/registers.h"

struct vcpu {
    struct registers registers;
    struct observed *observed; /* of the outside face, or nullptr */
    struct vpmu_cpu model;
    struct qemu_cpu *handle;
    unsigned index;
    struct vpmu_watch turn;
    uint64_t resize_due; /* the tick at which QEMU may next resize its own TLB */
    uint64_t refills;    /* of that TLB, since then */
    /* QEMU has cut a block at `rerun_address`, and will run the instruction there by itself. */
    bool rerunning;
    uint64_t rerun_address;
    bool restart_due;          /* see vcpu_restart() */
    bool faulting;             /* the last exception could not be delivered */
    struct vpmu_paging nested; /* as its last VMRUN set it; all zeros for none */
};

/* Where a CPU was before it went to a handler. */
struct diversion {
    uint64_t pc; /* that the handler returns to */
    uint64_t sp;
    enum vpmu_mode mode;
    bool interrupt; /* and not an exception or INT n */
    uint8_t length; /* of that INT n */
};

/* Any hook may be nullptr. */
struct face {
    /* Takes a plugin argument. Returns false if it is not this face's, or sets `error` too. */
    bool (*configure)(const char *key, const char *value, GError **error);
    /* Once, when the machine has been built. */
    void (*attach)(void);
    /* When a CPU is new, in the order of their indices, and at each reset of the machine. */
    void (*reset)(struct vcpu *vcpu);
    /* May register callbacks of its own. They run after the core's, with the block open. */
    void (*translate)(struct vpmu_block *block, struct qemu_tb *tb);
    /* Its translations are about to go. */
    void (*flush)(void);
    /* The CPU's turn begins. */
    void (*resume)(struct vcpu *vcpu);
    /* It is at a handler's first instruction, and no block is open. */
    void (*divert)(struct vcpu *vcpu, const struct diversion *from);
    /* The CPU's turn is over, and no block is open. It may be sent an interrupt. */
    void (*pause)(struct vcpu *vcpu);
};

extern const struct face disks_face, driver_face, hold_face, outside_face, power_face,
    timer_read_face, turns_face;

struct plugin {
    struct vcpu *running; /* or the last that ran */
    GPtrArray *vcpus;
    struct vpmu_machine machine;
    struct vpmu_cpu_model *cpu_model;
    const struct face *const *faces; /* ends in nullptr */
    /* Chooses what starts each block, in place of the core's own callbacks; or nullptr. */
    const struct block_callbacks *(*block_callbacks)(const struct vpmu_block *block);
};

extern struct plugin plugin __attribute__((visibility("hidden")));

#define CALL_FACES(hook, ...)                                            \
    for (const struct face *const *face = plugin.faces; *face; face++) { \
        if ((*face)->hook)                                               \
            (*face)->hook(__VA_ARGS__);                                  \
    }

/* Lays a device of the plugin's over whatever `space` has at `address`. */
void plugin_map(struct qemu_region *space, uint64_t address, uint64_t size,
                const struct qemu_region_ops *ops, void *data);

/* Whether the machine is about to stop. Its clock then runs on for as long as the host decides. */
bool plugin_is_switched_off(void);

/* The plugin's side of a CPU, which it makes at first sight. */
struct vcpu *vcpu_of(struct qemu_cpu *handle);

/* In a callback, or in what is always inlined into one: where QEMU's code called it from. */
#define HOST_PC ((uintptr_t)__builtin_return_address(0))

/*
 * From a callback, takes the running CPU back to just before the callback's instruction, and cuts
 * the open block there. `host_pc` is the callback's HOST_PC. The block cannot go on.
 */
void vcpu_rewind(struct vcpu *vcpu, uintptr_t host_pc);

/* From a block's callback, when it cannot pass: closes the last block, and opens this one. */
void vcpu_open(struct vcpu *vcpu, struct vpmu_block *block, uint64_t address, uintptr_t host_pc);

/* A callback that has the open block retire one instruction at a time. */
void go_slowly(unsigned index, void *data);

/* Returns to QEMU's loop, which takes pending interrupts, and ends the turn if the model yields. */
[[noreturn]] void vcpu_restart(struct vcpu *vcpu);

/* Has QEMU tell the plugin whenever a CPU leaves its blocks. False if this QEMU is not understood.
 */
bool hooks_install(struct qemu_cpu *cpu);

#endif
