/* Set-up, and the ways to reach every CPU and task. */
#include "kernel/counter/core.h"

enum bp_status bp_init(struct bp_system *system, const struct bp_setup *setup)
{
    static struct bp_port no_hooks; /* not const, so that its zeros take no room in the image */
    const struct bp_port *port = setup->port ? setup->port : &no_hooks;
    struct bp_target target = {
        .clock_hz = setup->clock_hz,
        .kernel_base = setup->kernel_base,
        .cpus = setup->cpus,
        .build_id_size = (uint32_t)setup->build_id.size,
    };

    if ((uintptr_t)setup->area % BP_AREA_ALIGNMENT != 0 || setup->clock_hz == 0 ||
        setup->build_id.size > sizeof target.build_id || (setup->cpus > 1 && !port->each_cpu))
        return BP_INVALID;
    if (setup->build_id.size != 0)
        memcpy(target.build_id, setup->build_id.data, setup->build_id.size);

    memset(system, 0, sizeof *system);
    system->port = port;
    system->control = setup->area;
    return bp_control_init(setup->area, setup->area_size, &target, setup->boot_id) ? BP_OK
                                                                                   : BP_NO_MEMORY;
}

void bp_cpu_init(struct bp_cpu *cpu, struct bp_system *system, uint32_t index)
{
    memset(cpu, 0, sizeof *cpu);
    cpu->system = system;
    cpu->index = index;
    cpu->random = index;
    cpu->buffer.ring = bp_ring_of(system->control, index);
    if (index == 0)
        system->first_cpu = cpu;
}

void bp_cpu_set_hal(struct bp_cpu *cpu, const struct bp_hal *hal, void *state)
{
    cpu->hal = *hal;
    cpu->hal_state = state;
}

void bp_cpu_add_pmu(struct bp_cpu *cpu, const struct bp_pmu *pmu)
{
    for (unsigned i = 0; i < BP_MAX_PMUS; i++) {
        if (!cpu->pmus[i]) {
            cpu->pmus[i] = pmu;
            return;
        }
    }
    __builtin_trap(); /* the HAL has more PMUs than BP_MAX_PMUS */
}

void bp_crashed(struct bp_system *system)
{
    BP_PUBLISH(system->control->state.crashed, 1);
    if (system->port->hold)
        system->port->hold();
}

struct visit {
    bp_cpu_visitor *visit;
    void *argument;
};

static void visit_entered(struct bp_cpu *cpu, void *argument)
{
    const struct visit *visit = argument;

    bp_enter(cpu);
    visit->visit(cpu, visit->argument);
    bp_leave(cpu);
}

void bp_visit_cpus(const struct bp_system *system, bp_cpu_visitor *visit, void *argument)
{
    struct visit entered = {visit, argument};

    if (system->port->each_cpu)
        system->port->each_cpu(visit_entered, &entered);
    else
        visit_entered(system->first_cpu, &entered);
}

void bp_visit_tasks(const struct bp_system *system, bp_task_visitor *visit, void *argument)
{
    if (system->port->each_task)
        system->port->each_task(visit, argument);
}
