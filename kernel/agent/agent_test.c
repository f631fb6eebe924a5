/* The agent, through its mailbox. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "kernel/agent/agent.h"
#include "kernel/counter/machine_fake.h"

static struct bp_agent agent;
static uint32_t released;
static uint32_t killed;

static enum bp_status load(const struct bp_load *piece, struct bp_bytes bytes)
{
    assert_true(strlen(piece->name) <= BP_PATH_MAX);
    assert_true((uint64_t)piece->offset + bytes.size <= piece->file_size);
    return BP_OK;
}

static enum bp_status spawn(const char *file, struct bp_bytes arguments, uint32_t *pid)
{
    if (strcmp(file, "program") != 0)
        return BP_NOT_EXECUTABLE;
    assert_memory_equal(arguments.data, "a\0b", arguments.size);
    *pid = machine_fork(NULL, false)->id.pid;
    return BP_OK;
}

static void release(uint32_t pid)
{
    released = pid;
}

static void kill_process(uint32_t pid)
{
    killed = pid;
}

static void boot_agent(bool takes_programs)
{
    static const struct bp_agent_port port = {load, spawn, release, kill_process};

    released = 0;
    killed = 0;
    bp_agent_init(&agent, &machine.system, takes_programs ? &port : NULL);
    bp_agent_poll(&agent);
}

static struct bp_reply ask(uint32_t type, const void *body, size_t size)
{
    struct bp_control *control = machine.system.control;
    struct bp_mailbox *mailbox = (void *)((uint8_t *)control + control->mailbox_offset);
    const struct bp_request request = {.type = type};
    struct bp_reply reply;

    memcpy(mailbox->message, &request, sizeof request);
    memcpy(mailbox->message + sizeof request, body, size);
    mailbox->size = (uint32_t)(sizeof request + size);
    mailbox->asked++;
    assert_true(bp_agent_has_work(&agent));
    bp_agent_poll(&agent);
    assert_int_equal(mailbox->answered, mailbox->asked);
    memcpy(&reply, mailbox->message, sizeof reply);
    return reply;
}

static struct bp_reply ask_start(struct bp_settings settings)
{
    struct {
        struct bp_settings settings;
        struct bp_event event;
    } body = {settings, machine_event(1, 100)};

    body.settings.event_count = 1;
    return ask(BP_REQUEST_START, &body, sizeof body);
}

static uint32_t ask_spawn(void)
{
    static const char body[] = "program\0a\0b";

    return ask(BP_REQUEST_SPAWN, body, sizeof body).value;
}

static const struct bp_state *state_now(void)
{
    if (bp_agent_has_work(&agent))
        bp_agent_poll(&agent);
    return &machine.system.control->state;
}

static void a_program_runs_once_it_is_measured_and_its_end_ends_that(void **state)
{
    (void)state;
    boot_agent(true);

    const uint32_t pid = ask_spawn();

    assert_int_equal(released, 0);
    assert_int_equal(ask_start((struct bp_settings){.pid_count = 1, .ids = {pid}}).status, BP_OK);
    assert_int_equal(released, pid);
    bp_agent_process_ended(&agent, pid + 1, 1);
    assert_false(bp_agent_has_work(&agent));
    bp_agent_process_ended(&agent, pid, 42);
    assert_int_equal(state_now()->phase, BP_PHASE_FINISHED);
    assert_int_equal(state_now()->program_status, 42);
    assert_int_equal(machine.system.open, 0);
}

static void a_program_that_cannot_be_measured_never_runs(void **state)
{
    (void)state;
    boot_agent(true);

    const uint32_t pid = ask_spawn();
    const struct bp_reply reply = ask_start((struct bp_settings){.cpus = {1 << 7}});

    assert_int_equal(reply.status, BP_NO_CPU);
    assert_int_equal(reply.value, 7);
    assert_int_equal(killed, pid);
    assert_int_equal(released, 0);
}

static void the_last_task_or_the_duration_ends_a_measurement(void **state)
{
    (void)state;
    struct bp_task *task = machine_fork(NULL, false);

    boot_agent(false);
    ask_start((struct bp_settings){.flags = BP_INHERIT, .pid_count = 1, .ids = {1}});

    struct bp_task *child = machine_fork(task, false);

    bp_task_exit(machine_cpu(0), task, 0);
    assert_int_equal(state_now()->phase, BP_PHASE_OPEN);
    bp_task_exit(machine_cpu(0), child, 0);
    assert_int_equal(state_now()->phase, BP_PHASE_FINISHED);

    ask_start((struct bp_settings){.duration = 2 * MACHINE_TICK});
    machine_run_ticks(0, 1);
    assert_int_equal(state_now()->phase, BP_PHASE_OPEN);
    machine_run_ticks(0, 1);
    assert_int_equal(state_now()->phase, BP_PHASE_FINISHED);
}

static void a_new_host_takes_over_from_one_that_died(void **state)
{
    (void)state;
    boot_agent(false);
    machine.reader_keeps_up = false;
    ask_start((struct bp_settings){0});
    machine_run_ticks(0, 10);
    assert_int_equal(ask_start((struct bp_settings){0}).status, BP_OK);
    assert_int_equal(state_now()->run, 2);
    assert_int_equal(machine.cpus[0].buffer.block->lost_samples, 0);
}

static void programs_are_forbidden_unless_the_port_takes_them(void **state)
{
    (void)state;
    boot_agent(false);
    assert_int_equal(ask(BP_REQUEST_SPAWN, "program", 8).status, BP_FORBIDDEN);
    assert_int_equal(ask(BP_REQUEST_LOAD, &(struct bp_load){0}, sizeof(struct bp_load)).status,
                     BP_FORBIDDEN);
}

static void malformed_requests_are_refused(void **state)
{
    (void)state;
    struct bp_load piece[2] = {{.offset = UINT32_MAX, .file_size = UINT32_MAX}};
    const struct bp_settings settings = {.event_count = 2};

    boot_agent(true);
    assert_int_equal(ask(99, "", 0).status, BP_INVALID);
    assert_int_equal(ask(BP_REQUEST_START, "", 1).status, BP_INVALID);
    assert_int_equal(ask(BP_REQUEST_START, &settings, sizeof settings).status, BP_INVALID);
    assert_int_equal(ask_start((struct bp_settings){.pid_count = 65}).status, BP_INVALID);
    assert_int_equal(ask(BP_REQUEST_SPAWN, "program", 7).status, BP_INVALID);
    assert_int_equal(ask(BP_REQUEST_LOAD, piece, sizeof *piece + 1).status, BP_INVALID);
    memset(piece->name, 'x', sizeof piece->name);
    assert_int_equal(ask(BP_REQUEST_LOAD, piece, sizeof *piece).status, BP_INVALID);
    assert_int_equal(state_now()->run, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(a_program_runs_once_it_is_measured_and_its_end_ends_that),
        MACHINE_TEST(a_program_that_cannot_be_measured_never_runs),
        MACHINE_TEST(the_last_task_or_the_duration_ends_a_measurement),
        MACHINE_TEST(a_new_host_takes_over_from_one_that_died),
        MACHINE_TEST(programs_are_forbidden_unless_the_port_takes_them),
        MACHINE_TEST(malformed_requests_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
