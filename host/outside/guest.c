/* Answers the plugin's questions, and passes its blocks on. */
#include "host/outside/guest.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/base/paths.h"
#include "host/base/socket.h"
#include "host/match/kept.h"
#include "host/outside/devices.h"
#include "host/outside/planning.h"

#define SHARED_PATH "/proc/%d/fd/%d"

enum {
    /* The plugin waits at each block, so a ring never holds more than a few. */
    RING_SIZE = 16 * BP_BLOCK_MAX
};

/* Of what QEMU loads, only some files are ELF. */
static void offer_loaded_files(struct images *images, const struct guest_setup *setup)
{
    g_autoptr(GPtrArray) files = devices_loaded_files(setup->line, setup->folder);

    for (guint i = 0; i < files->len; i++) {
        if (g_file_test(files->pdata[i], G_FILE_TEST_IS_REGULAR))
            (void)images_offer(images, files->pdata[i], nullptr);
    }
}

/* Only now, since COMMAND may have built them. */
static bool open_images(struct guest *guest, const struct guest_setup *setup, GError **error)
{
    const GPtrArray *named = setup->options->images;
    g_autofree char *kernel = path_in_library("kernel.elf");

    guest->images = images_new_live(nullptr, error);
    if (setup->program && (!images_offer(guest->images, setup->program, error) ||
                           !images_offer(guest->images, kernel, error)))
        return false;
    for (guint i = 0; named && i < named->len; i++) {
        if (!images_offer(guest->images, named->pdata[i], error))
            return false;
    }
    if (!named && setup->line)
        offer_loaded_files(guest->images, setup);
    guest->given = images_given(guest->images);
    for (guint i = 0; !named && i < guest->given->len; i++)
        g_array_index(guest->given, struct given_image, i).named = i == 0;
    guest->matcher = matcher_new(guest->given);
    return true;
}

static bool listen_for_plugin(struct guest *guest, bool has_driver, GError **error)
{
    g_autofree char *name = g_uuid_string_random();

    guest->plugin_argument = g_strconcat(OUTSIDE_PLUGIN_KEY "=", name, nullptr);
    guest->plugin_arguments[0] = guest->plugin_argument;
    guest->plugin_arguments[1] = has_driver ? nullptr : "driver=off";
    guest->socket = socket_listen(name);
    guest->area = memfd_create("bareperf-area", MFD_CLOEXEC);
    g_snprintf(guest->plan.area, sizeof guest->plan.area, SHARED_PATH, getpid(), guest->area);
    return (guest->socket >= 0 && guest->area >= 0) ||
           refuse(error, "cannot make a socket for the virtual PMU: %s", g_strerror(errno));
}

static char *why_unrepeatable(const struct guest_setup *setup)
{
    g_autofree char *devices = setup->line ? devices_unrepeatable(setup->line) : nullptr;

    if (devices)
        return g_strdup_printf("the host sets the pace of %s", devices);
    return setup->paced ? g_strdup("it kept the host's pace") : nullptr;
}

static void note_unrepeatable(struct guest *guest, const char *cause)
{
    if (!guest->run->unrepeatable)
        guest->run->unrepeatable = g_strdup(cause);
}

struct guest *guest_new(const struct guest_setup *setup, GError **error)
{
    const struct measure_options *options = setup->options;
    struct guest *guest = g_new0(struct guest, 1);
    struct outside_plan *plan = &guest->plan;

    guest->options = options;
    guest->socket = -1;
    guest->area = -1;
    guest->wish = options->outside.paused ? OUTSIDE_WISH_PAUSE : OUTSIDE_WISH_RESUME;
    guest->unrepeatable = why_unrepeatable(setup);
    plan->programs_only = setup->program && !options->all_cpus && !options->cpus;
    plan->runs_on = setup->program || options->outside.success_statuses;
    plan->attended = setup->attended;
    if (open_images(guest, setup, error) &&
        triggers_plan(plan, &guest->words, &options->outside, guest->given, error) &&
        listen_for_plugin(guest, setup->program != nullptr, error))
        return guest;
    guest_free(guest);
    return nullptr;
}

void guest_hang_up(struct guest *guest)
{
    if (guest->socket >= 0)
        close(guest->socket);
    guest->socket = -1;
}

void guest_free(struct guest *guest)
{
    guest_hang_up(guest);
    g_clear_pointer(&guest->link, link_close);
    if (guest->area >= 0)
        close(guest->area);
    g_clear_pointer(&guest->spool, fclose);
    g_clear_pointer(&guest->run, run_free);
    g_clear_pointer(&guest->matcher, matcher_free);
    g_clear_pointer(&guest->given, g_array_unref);
    images_free(guest->images);
    g_free(guest->plugin_argument);
    g_free(guest->unrepeatable);
    g_free(guest);
}

static bool keep_code(struct guest *guest, GError **error)
{
    const int file = memfd_create("bareperf-code", MFD_CLOEXEC);

    guest->run->code = kept_code_new();
    kept_code_follow(guest->run->code, file);
    g_snprintf(guest->plan.kept, sizeof guest->plan.kept, SHARED_PATH, getpid(), file);
    return (file >= 0 && ftruncate(file, OUTSIDE_KEPT_MAX * sizeof(struct outside_code)) == 0) ||
           refuse(error, "cannot make room for the code that runs: %s", g_strerror(errno));
}

static bool greet(struct guest *guest, uint32_t cpus, GError **error)
{
    if (cpus > BP_MAX_CPUS)
        return refuse(error, "the machine has %u CPUs, and at most %d can be measured (lower -smp)",
                      cpus, BP_MAX_CPUS);
    guest->run = planning_choose(&guest->plan, guest->options, cpus, error);
    if (!guest->run)
        return false;
    guest->run->unrepeatable = g_steal_pointer(&guest->unrepeatable);
    if (!guest->options->counting && !keep_code(guest, error))
        return false;
    guest->provisional = guest->plan.start == OUTSIDE_AT_IMAGE;
    guest->stage = GUEST_GREETED;
    return ftruncate(guest->area, (off_t)BP_AREA_SIZE(cpus, RING_SIZE)) == 0 ||
           refuse(error, "cannot make the rings: %s", g_strerror(errno));
}

static bool refuse_spool(GError **error)
{
    return refuse(error, "cannot keep samples in a temporary file: %s", g_strerror(errno));
}

static bool pass_block(void *context, const struct bp_block *block, GError **error)
{
    struct guest *guest = context;

    if (guest->sink && !guest->provisional)
        return guest->sink->block(guest->sink->context, block, error);
    if (!guest->spool)
        guest->spool = tmpfile();
    return (guest->spool && fwrite(block, sizeof *block + block->length, 1, guest->spool) == 1) ||
           refuse_spool(error);
}

static bool empty_spool(struct guest *guest, GError **error)
{
    struct {
        struct bp_block header;
        uint8_t records[BP_BLOCK_MAX];
    } block;
    bool passed = true;

    if (!guest->spool || guest->provisional)
        return true;
    /* This writes what stdio still holds, so a full disk may show only now. */
    if (fseek(guest->spool, 0, SEEK_SET) != 0)
        return refuse_spool(error);
    while (passed && fread(&block.header, sizeof block.header, 1, guest->spool) == 1 &&
           fread(block.records, 1, block.header.length, guest->spool) == block.header.length)
        passed = pass_block(guest, &block.header, error);
    if (passed && ferror(guest->spool))
        passed = refuse_spool(error);
    g_clear_pointer(&guest->spool, fclose);
    return passed;
}

static bool take_blocks(struct guest *guest, enum link_blocks which, GError **error)
{
    struct link *link = guest->link;
    struct bp_control control;

    return link->type->read_control(link, &control, error) &&
           link->type->take_blocks(link, which, &(struct block_sink){pass_block, guest}, error);
}

static bool open_area(struct guest *guest, GError **error)
{
    g_autofree char *name = g_strconcat("mem:", guest->plan.area, nullptr);

    guest->link = link_open(name, LINK_CONTROL, error);
    if (!guest->link || !take_blocks(guest, LINK_SEALED, error))
        return false;
    guest->stage = GUEST_RUNNING;
    return true;
}

static bool is_expected(const struct guest *guest, enum outside_question question)
{
    if (question <= OUTSIDE_READY)
        return guest->stage == (question == OUTSIDE_HELLO ? GUEST_EXPECTED : GUEST_GREETED);
    return guest->stage >= GUEST_RUNNING;
}

static bool is_output_beside_messages(void)
{
    struct stat output;
    struct stat messages;

    return isatty(STDOUT_FILENO) ||
           (fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &messages) == 0 &&
            output.st_dev == messages.st_dev && output.st_ino == messages.st_ino);
}

static void take_ending(struct guest *guest, const struct outside_ending *ending)
{
    static const char *const causes[] = {
        [OUTSIDE_DISKS_RACED] = "a virtio disk finished its requests in the host's order",
        [OUTSIDE_DISKS_TIMED] =
            "a disk has a timer on the host's clock, as a throttle or a network does",
        [OUTSIDE_DISKS_STALLED] =
            "a disk took the host too long, and set its own pace from then on",
    };

    guest->ending = *ending;
    guest->stage = GUEST_ENDED;
    if (ending->disks != OUTSIDE_DISKS_STEADY && ending->disks < G_N_ELEMENTS(causes))
        note_unrepeatable(guest, causes[ending->disks]);
    /* Before COMMAND or bareperf says anything. */
    if (ending->line_open && guest->options->outside.vm && is_output_beside_messages())
        (void)!write(STDOUT_FILENO, "\n", 1);
}

static bool answer(struct guest *guest, const struct outside_request *request, GError **error)
{
    struct outside_match match = {};
    struct outside_image image;
    struct outside_differences differences;
    struct bp_bytes reply = {&match, 1};
    bool well = true;

    switch (request->question) {
    case OUTSIDE_HELLO:
        well = greet(guest, request->cpus, error);
        reply = (struct bp_bytes){&guest->plan, sizeof guest->plan};
        break;
    case OUTSIDE_READY:
        well = open_area(guest, error);
        break;
    case OUTSIDE_CODE:
        match = matcher_match(guest->matcher, (struct seen_page){request->page}, request->address,
                              request->kernel);
        reply.size = sizeof match;
        break;
    case OUTSIDE_IMAGE:
        image = matcher_describe(guest->matcher, request->image);
        reply = (struct bp_bytes){&image, sizeof image};
        break;
    case OUTSIDE_DIFFERENCES:
        differences = matcher_differences(guest->matcher, request->images);
        reply = (struct bp_bytes){&differences, sizeof differences};
        break;
    case OUTSIDE_BEGUN:
        g_clear_pointer(&guest->spool, fclose);
        guest->provisional = false;
        break;
    case OUTSIDE_END:
        take_ending(guest, &request->ending);
        break;
    default:
        well = take_blocks(guest, LINK_SEALED, error);
    }
    if (well)
        (void)send(guest->socket, reply.data, reply.size, MSG_NOSIGNAL);
    return well;
}

bool guest_serve(struct guest *guest, GError **error)
{
    struct outside_request request = {};

    if (!guest->connected) {
        const int connection = socket_accept(guest->socket);

        if (connection >= 0) {
            guest_hang_up(guest);
            guest->socket = connection;
            guest->connected = true;
        }
        return true;
    }
    if (TEMP_FAILURE_RETRY(recv(guest->socket, &request, sizeof request, 0)) > 0 &&
        is_expected(guest, request.question))
        return answer(guest, &request, error);
    guest_hang_up(guest);
    return true;
}

void guest_wish(struct guest *guest, enum outside_wish wish)
{
    const uint8_t message = wish;

    if (guest->stage != GUEST_RUNNING || wish == guest->wish)
        return;
    guest->wish = wish;
    note_unrepeatable(guest, "it was paused or ended by hand");
    (void)guest->link->type->send(guest->link, &message, sizeof message, nullptr);
}

bool guest_begin(struct guest *guest, const struct run_sink *sink, GError **error)
{
    if (guest->sink)
        return true;
    if (!sink->begin(sink->context, guest->run, guest->images, error))
        return false;
    guest->sink = sink;
    return empty_spool(guest, error);
}

bool guest_finish(struct guest *guest, GError **error)
{
    const struct run_sink *sink = guest->sink;

    guest->provisional = false;

    const bool whole = empty_spool(guest, error) && take_blocks(guest, LINK_ALL, error);

    return sink->end(sink->context, whole ? error : nullptr) && whole;
}
