/* The port of the agent: a thread for it, and loading and running programs for the host. */
#include "kernel/os/agent.h"

#include "kernel/agent/agent.h"
#include "kernel/os/console.h"
#include "kernel/os/counters.h"
#include "kernel/os/exec.h"
#include "kernel/os/log.h"
#include "kernel/os/options.h"
#include "kernel/os/port.h"
#include "kernel/os/process.h"
#include "kernel/os/sched.h"
#include "kernel/os/string.h"

static struct bp_agent agent;
static struct list resting = {&resting, &resting};

/* The file that the host is sending. */
static struct file *incoming;
static size_t received;

static void forget_incoming(void)
{
    if (incoming)
        file_release(incoming);
    incoming = nullptr;
    received = 0;
}

static enum bp_status load(const struct bp_load *piece, struct bp_bytes bytes)
{
    bool published;

    if (piece->offset == 0) {
        forget_incoming();
        incoming = file_create(piece->name, piece->file_size);
        if (!incoming)
            return BP_NO_MEMORY;
    }
    if (!incoming || piece->offset != received || piece->file_size != incoming->contents.size ||
        strcmp(piece->name, incoming->name) != 0)
        return BP_INVALID;
    memcpy((uint8_t *)incoming->contents.data + received, bytes.data, bytes.size);
    received += bytes.size;
    if (received < piece->file_size)
        return BP_OK;
    published = file_publish(incoming);
    forget_incoming();
    return published ? BP_OK : BP_NO_MEMORY;
}

static enum bp_status spawn(const char *file, struct bp_bytes arguments, uint32_t *pid)
{
    long result = exec_spawn(file, arguments);

    if (result < 0)
        return result == -ABI_ENOMEM ? BP_NO_MEMORY : BP_NOT_EXECUTABLE;
    console_discard_supply();
    *pid = (uint32_t)result;
    return BP_OK;
}

/* A spawned program leads a group, so this takes its children too. */
static void kill(uint32_t pid)
{
    process_kill(-(int64_t)pid, ABI_SIGKILL);
}

static void serve_host(void)
{
    for (;;) {
        mutex_lock(&measurements_lock);
        bp_agent_poll(&agent);
        mutex_unlock(&measurements_lock);

        spin_lock(&task_lock);
        sleep_on(&resting);
        spin_unlock(&task_lock);
    }
}

void agent_start(void)
{
    static struct bp_agent_port port = {.input = console_supply, .probe = port_probe};
    struct process *process = process_create();
    struct task *task = task_create(serve_host);

    if (!process || !task)
        panic("no memory for the agent");
    if (options.load) {
        port.load = load;
        port.spawn = spawn;
        port.release = exec_release;
        port.kill = kill;
    }
    bp_agent_init(&agent, &counter_system, &port);

    copy_text(task->name, sizeof task->name, "agent");
    task->allowed_cpus = 1;
    task->urgent = true;
    spin_lock(&task_lock);
    task_register(task, process, nullptr);
    wake(task);
    spin_unlock(&task_lock);
}

void agent_tick(void)
{
    if (!bp_agent_has_work(&agent))
        return;
    spin_lock(&task_lock);
    wake_all(&resting);
    spin_unlock(&task_lock);
}

void agent_process_ended(uint32_t pid, uint32_t status)
{
    bp_agent_process_ended(&agent, pid, status);
    if (bp_agent_has_work(&agent))
        wake_all(&resting);
}

void agent_want_input(void)
{
    bp_agent_want_input(&agent);
    wake_all(&resting);
}
