/* The agent's requests, and the core as they set it up. The machine runs a little after each. */
#include <string.h>

#include "kernel/agent/agent.h"
#include "kernel/counter/machine_fake.h"
#include "qemu-tests/fuzz/fuzz.h"

enum {
    MOST_REQUESTS = 8,
    WORK = 50,
};

static enum bp_status load(const struct bp_load *piece, struct bp_bytes bytes)
{
    g_assert(strlen(piece->name) <= BP_PATH_MAX);
    g_assert((uint64_t)piece->offset + bytes.size <= piece->file_size);
    return BP_OK;
}

static enum bp_status spawn(const char *file, struct bp_bytes arguments, uint32_t *pid)
{
    g_assert(arguments.size == 0 || ((const char *)arguments.data)[arguments.size - 1] == '\0');
    if (strlen(file) == 0)
        return BP_NOT_EXECUTABLE;
    *pid = machine_fork(nullptr, false)->id.pid;
    return BP_OK;
}

static void check_pid(uint32_t pid)
{
    g_assert(pid > 0 && pid <= machine.task_count);
}

static void take_input(struct bp_bytes bytes)
{
    g_assert(bytes.size <= BP_INPUT_MAX);
}

static void ask(struct bp_agent *agent, struct bp_bytes *input)
{
    struct bp_control *control = machine.system.control;
    struct bp_mailbox *mailbox = (void *)((uint8_t *)control + control->mailbox_offset);

    fuzz_take(input, &mailbox->size, sizeof mailbox->size);
    fuzz_take(input, mailbox->message, MIN(mailbox->size, BP_MESSAGE_MAX));
    mailbox->asked++;
    bp_agent_want_input(agent);
    bp_agent_poll(agent);
    g_assert(mailbox->answered == mailbox->asked);
    g_assert(mailbox->size >= sizeof(struct bp_reply) && mailbox->size <= BP_MESSAGE_MAX);
}

static void run_a_little(struct bp_task *task)
{
    const struct bp_frame frame = {.pc = MACHINE_USER_PC};
    struct bp_cpu *cpu = machine_cpu(1);

    bp_switch(cpu, task);
    machine_run(1, WORK);
    bp_tick(cpu, &frame);
    bp_switch(cpu, nullptr);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct bp_agent_port port = {load, spawn, check_pid, check_pid, take_input};
    struct bp_bytes input = {data, size};
    struct bp_agent agent;

    g_assert(machine_boot(nullptr) == 0);
    machine_fork(machine_fork(nullptr, false), true);
    bp_agent_init(&agent, &machine.system, &port);
    for (int i = 0; i < MOST_REQUESTS && input.size > 0; i++) {
        ask(&agent, &input);
        run_a_little(&machine.tasks[machine.task_count - 1]);
    }
    machine_halt(nullptr);
    return 0;
}
