/* Carries out the host's requests, and sees a measurement through from start to end. */
#include "kernel/agent/agent.h"

#include "kernel/counter/freestanding.h"

void bp_agent_init(struct bp_agent *agent, struct bp_system *system,
                   const struct bp_agent_port *port)
{
    static struct bp_agent_port no_services; /* not const, so that its zeros take no room */

    memset(agent, 0, sizeof *agent);
    agent->system = system;
    agent->state = &system->control->state;
    agent->mailbox = (struct bp_mailbox *)((uint8_t *)system->control + BP_AREA_ALIGNMENT);
    agent->port = port ? port : &no_services;
    agent->news = true;
}

static void kill_spawned(struct bp_agent *agent)
{
    if (agent->spawned != 0)
        agent->port->kill(agent->spawned);
    agent->spawned = 0;
}

static void stop(struct bp_agent *agent)
{
    if (agent->stage == BP_AGENT_NAMING || agent->stage == BP_AGENT_MEASURING) {
        bp_stop(&agent->measurement);
        agent->stage = BP_AGENT_ENDING;
    }
    /* Forgotten first, so that being killed is not taken for the program's own end. */
    const uint32_t program = __atomic_exchange_n(&agent->program, 0, __ATOMIC_ACQ_REL);

    if (program != 0)
        agent->port->kill(program);
    BP_PUBLISH(agent->state->input_wanted, 0);
}

static void finish(struct bp_agent *agent)
{
    bp_close(&agent->measurement);
    agent->stage = BP_AGENT_IDLE;
    BP_PUBLISH(agent->news, true);
}

static enum bp_status serve_start(struct bp_agent *agent, struct bp_settings *settings, size_t size,
                                  struct bp_reply *reply)
{
    if (size < sizeof *settings)
        return BP_INVALID;
    if (settings->event_count > BP_EVENT_CODES)
        return BP_TOO_MANY;
    if (size != sizeof *settings + settings->event_count * sizeof(struct bp_event))
        return BP_INVALID;
    settings->flags |= BP_STREAM;

    /* A host that was killed has left its measurement behind. */
    stop(agent);
    if (agent->stage != BP_AGENT_IDLE)
        finish(agent);

    const enum bp_status status = bp_open(&agent->measurement, agent->system, settings,
                                          (const struct bp_event *)(settings + 1));

    reply->value = agent->measurement.culprit;
    reply->unsupported = agent->measurement.unsupported;
    if (status != BP_OK) {
        kill_spawned(agent);
        return status;
    }
    BP_PUBLISH(agent->state->program_ended, 0);
    BP_PUBLISH(agent->program, agent->spawned);
    agent->spawned = 0;
    agent->stage = BP_AGENT_NAMING;
    return BP_OK;
}

static enum bp_status serve_load(const struct bp_agent *agent, const struct bp_load *piece,
                                 size_t size)
{
    const struct bp_bytes bytes = {piece + 1, size - sizeof *piece};

    if (!agent->port->load)
        return BP_FORBIDDEN;
    if (size < sizeof *piece || piece->name[BP_PATH_MAX] != '\0' ||
        (uint64_t)piece->offset + bytes.size > piece->file_size)
        return BP_INVALID;
    return agent->port->load(piece, bytes);
}

static enum bp_status serve_spawn(struct bp_agent *agent, const char *file, size_t size,
                                  struct bp_reply *reply)
{
    if (!agent->port->spawn)
        return BP_FORBIDDEN;
    if (size == 0 || file[size - 1] != '\0')
        return BP_INVALID;

    const size_t name_size = bp_text_length(file, size - 1) + 1;
    const struct bp_bytes arguments = {file + name_size, size - name_size};

    kill_spawned(agent);

    const enum bp_status status = agent->port->spawn(file, arguments, &reply->value);

    if (status == BP_OK)
        agent->spawned = reply->value;
    return status;
}

static enum bp_status serve_input(const struct bp_agent *agent, struct bp_bytes body)
{
    if (!agent->port->input)
        return BP_FORBIDDEN;
    if (body.size > BP_INPUT_MAX || !BP_OBSERVE(agent->state->input_wanted))
        return BP_INVALID;
    BP_PUBLISH(agent->state->input_wanted, 0);
    agent->port->input(body);
    return BP_OK;
}

static enum bp_status serve_probe(const struct bp_agent *agent, void *report, size_t *size)
{
    if (!agent->port->probe)
        return BP_FORBIDDEN;
    if (agent->system->open)
        return BP_BUSY;
    *size = BP_MESSAGE_MAX - sizeof(struct bp_reply);
    return agent->port->probe(report, size);
}

/* A request is checked where it lies: a host that can change it meanwhile has all of memory. */
static enum bp_status serve(struct bp_agent *agent, struct bp_request *request, size_t size,
                            struct bp_reply *reply, size_t *reply_body)
{
    void *body = request + 1;

    if (size < sizeof *request || size > BP_MESSAGE_MAX)
        return BP_INVALID;
    size -= sizeof *request;
    switch (request->type) {
    case BP_REQUEST_START:
        return serve_start(agent, body, size, reply);
    case BP_REQUEST_STOP:
        stop(agent);
        kill_spawned(agent);
        return BP_OK;
    case BP_REQUEST_LOAD:
        return serve_load(agent, body, size);
    case BP_REQUEST_SPAWN:
        return serve_spawn(agent, body, size, reply);
    case BP_REQUEST_INPUT:
        return serve_input(agent, (struct bp_bytes){body, size});
    case BP_REQUEST_PROBE:
        return serve_probe(agent, (uint8_t *)request + sizeof *reply, reply_body);
    default:
        return BP_INVALID;
    }
}

size_t bp_agent_serve(struct bp_agent *agent, void *message, size_t size)
{
    struct bp_reply reply = {0};
    size_t reply_body = 0;

    reply.status = serve(agent, message, size, &reply, &reply_body);
    memcpy(message, &reply, sizeof reply);
    return sizeof reply + (reply.status == BP_OK ? reply_body : 0);
}

static bool is_over(const struct bp_agent *agent)
{
    const struct bp_measurement *measurement = &agent->measurement;
    const struct bp_settings *settings = &measurement->settings;

    if (settings->duration &&
        agent->system->first_cpu->hal.now() - measurement->start_time >= settings->duration)
        return true;
    if (BP_OBSERVE(agent->program) != 0)
        return BP_OBSERVE(agent->state->program_ended);
    return settings->pid_count + settings->tid_count != 0 && BP_OBSERVE(measurement->tasks) == 0;
}

/* Goes through as many stages as the room in the rings allows. */
static void advance(struct bp_agent *agent)
{
    if (agent->stage == BP_AGENT_NAMING && bp_catch_up(agent->system)) {
        bp_start(&agent->measurement);
        agent->stage = BP_AGENT_MEASURING;
        if (agent->program != 0)
            agent->port->release(agent->program);
    }
    if (agent->stage == BP_AGENT_MEASURING) {
        bp_catch_up(agent->system);
        if (is_over(agent))
            stop(agent);
    }
    if (agent->stage == BP_AGENT_ENDING && bp_catch_up(agent->system))
        finish(agent);
}

static bool has_mail(const struct bp_mailbox *mailbox)
{
    return BP_OBSERVE(mailbox->asked) != mailbox->answered;
}

bool bp_agent_has_work(const struct bp_agent *agent)
{
    const enum bp_agent_stage stage = BP_OBSERVE(agent->stage);

    if (BP_OBSERVE(agent->news) || has_mail(agent->mailbox))
        return true;
    if (stage == BP_AGENT_MEASURING)
        return bp_is_behind(agent->system) || is_over(agent);
    return stage != BP_AGENT_IDLE;
}

static void answer_mail(struct bp_agent *agent)
{
    struct bp_mailbox *mailbox = agent->mailbox;

    if (!has_mail(mailbox))
        return;

    const uint32_t serial = mailbox->asked;

    mailbox->size = (uint32_t)bp_agent_serve(agent, mailbox->message, mailbox->size);
    BP_PUBLISH(mailbox->answered, serial);
    BP_PUBLISH(agent->news, true);
}

/* Returns whether there was any. A host that holds the machine may answer with a request. */
static bool tell_news(struct bp_agent *agent)
{
    const struct bp_port *port = agent->system->port;

    if (!__atomic_exchange_n(&agent->news, false, __ATOMIC_ACQ_REL))
        return false;
    if (port->hold)
        port->hold();
    return true;
}

void bp_agent_poll(struct bp_agent *agent)
{
    BP_PUBLISH(agent->state->agent, 1);
    do {
        /* The host hears of a reply before the work that its request began. */
        do
            answer_mail(agent);
        while (tell_news(agent));
        advance(agent);
    } while (tell_news(agent));
}

void bp_agent_process_ended(struct bp_agent *agent, uint32_t pid, uint32_t status)
{
    if (pid == 0 || pid != BP_OBSERVE(agent->program))
        return;
    agent->state->program_status = status;
    BP_PUBLISH(agent->state->program_ended, 1);
}

void bp_agent_want_input(struct bp_agent *agent)
{
    BP_PUBLISH(agent->state->input_wanted, 1);
    BP_PUBLISH(agent->news, true);
}
