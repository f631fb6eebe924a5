/* How QEMU runs the CPUs: short turns that repeat, and a TLB of its own that is large enough. */
#include "host/vpmu/qemu/plugin.h"

/* QEMU's own turns are millions of instructions long, in which other CPUs miss their timers. */
constexpr int TURN_TICKS = 10000;

/* Some milliseconds of the host's: long against refilling QEMU's TLB, and short against a run. */
constexpr int RESIZE_TICKS = 2'000'000;
/* These cost the host more than a flush does. */
constexpr int RESIZE_REFILLS = 8192;

static void ask_to_yield(struct vpmu_watch *watch, const struct vpmu_retired *)
{
    struct vpmu_cpu *model = watch->owner;

    model->yield = true;
}

static void ignore(struct qemu_notifier *, void *)
{
}

/*
 * When its RCU thread has waited long, QEMU 11 ends the running CPU's turn: at a moment that the
 * host decides, so the run would not repeat. Short turns end soon enough by themselves.
 */
static void keep_host_out_of_turns(void)
{
    static bool done;
    struct qemu_notifier first = {.notify = ignore};

    if (done)
        return;
    done = true;
    /* A new notifier goes first in this thread's list, and so leads to the others. */
    rcu_add_force_rcu_notifier(&first);
    for (struct qemu_notifier *other = first.next; other; other = other->next)
        other->notify = ignore;
    rcu_remove_force_rcu_notifier(&first);
}

/*
 * QEMU's own TLB starts with 256 entries, and grows only when it is flushed. A guest that stays in
 * one address space would spend half of the host's time refilling it. The model's TLBs are apart.
 */
static void let_host_tlb_grow(struct vcpu *vcpu, uint64_t now)
{
    if (now < vcpu->resize_due || vcpu->refills < RESIZE_REFILLS)
        return;
    vcpu->refills = 0;
    vcpu->resize_due = now + RESIZE_TICKS;
    tlb_flush(vcpu->handle);
}

static void begin_turn(struct vcpu *vcpu)
{
    struct vpmu_cpu *model = &vcpu->model;
    const uint64_t now = vpmu_cpu_total(model, VPMU_CLOCK, VPMU_IN_ALL_MODES);

    let_host_tlb_grow(vcpu, now);
    if (plugin.vcpus->len == 1)
        return;
    keep_host_out_of_turns();
    vcpu->turn =
        (struct vpmu_watch){VPMU_CLOCK, VPMU_IN_ALL_MODES, ask_to_yield, model, 0, nullptr};
    vpmu_cpu_watch(model, &vcpu->turn, now + TURN_TICKS);
}

static void finish_turn(struct vcpu *vcpu)
{
    vpmu_cpu_unwatch(&vcpu->model, &vcpu->turn);
}

/*
 * QEMU's main loop skips idle time as soon as every CPU has halted. If it comes before the last
 * turn has been added to the clock, it skips too far, so the run would not repeat.
 */
static void before_halt(unsigned, void *)
{
    icount_update(plugin.running->handle);
}

static void translate(struct vpmu_block *block, struct qemu_tb *tb)
{
    const unsigned last = block->length - 1;

    if (block->length != 0 && block->mode == VPMU_KERNEL &&
        block->instructions[last].role == VPMU_ROLE_HALT)
        qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(tb, last), before_halt,
                                               QEMU_NO_REGISTERS, nullptr);
}

const struct face turns_face = {.translate = translate, .resume = begin_turn, .pause = finish_turn};
