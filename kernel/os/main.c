/* The order of the boot. */
#include "kernel/os/agent.h"
#include "kernel/os/apic.h"
#include "kernel/os/clock.h"
#include "kernel/os/exec.h"
#include "kernel/os/link.h"
#include "kernel/os/log.h"
#include "kernel/os/options.h"
#include "kernel/os/page.h"
#include "kernel/os/port.h"
#include "kernel/os/process.h"
#include "kernel/os/sched.h"

static struct cpu *joining_cpu;

static void init_this_cpu(struct cpu *cpu)
{
    cpu_init(cpu);
    trap_init_cpu();
    apic_init();
    port_init_cpu(cpu);
}

static void start_other_cpus(void)
{
    for (unsigned i = 1; i < cpu_count; i++) {
        joining_cpu = cpus[i];
        if (!apic_start_cpu(cpus[i]))
            panic("the CPU with APIC id %u does not start", cpus[i]->apic_id);
    }
    /* They needed low memory where it is. From now on it belongs to programs. */
    boot_page_table[0] = 0;
}

static void start_shell(void)
{
    static const char name[] = "sh";
    long pid = exec_spawn(name, (struct bp_bytes){name, sizeof name});

    if (pid < 0)
        panic("cannot run the shell: give the loader the program sh as a module");
    shell_pid = (uint32_t)pid;
    exec_release(shell_pid);
}

void kernel_main(void)
{
    static struct board board;
    const char *problem = board_init(&board);

    if (problem)
        panic("%s", problem);
    options_parse(board.command_line);
    clock_init(&board);
    page_init(&board.free_memory);
    file_init(&board);
    cpus_create(&board);
    trap_init();
    port_init(&board);

    init_this_cpu(cpus[0]);
    link_start();
    start_other_cpus();
    if (options.probe)
        port_print_probe();
    agent_start();
    if (options.shell)
        start_shell();
    sched_run();
}

void kernel_join(void)
{
    struct cpu *cpu = joining_cpu;

    init_this_cpu(cpu);
    __atomic_store_n(&cpu->started, true, __ATOMIC_RELEASE);
    sched_run();
}
