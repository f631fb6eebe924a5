/*
 * export --format perf. A target's maps name files as the target knows them, if it has maps at all.
 * So maps are made here, each when a sample first needs it, with the file's path on this machine.
 */
#include "host/perfdata/export.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hal/amd-ibs/registers.h"
#include "host/base/error.h"
#include "host/base/intern.h"
#include "host/events/names.h"
#include "host/output/summary.h"
#include "host/perfdata/builder.h"
#include "host/perfdata/fields.h"
#include "host/perfdata/kernel.h"
#include "host/perfdata/modules.h"
#include "host/vpmu/outside/protocol.h"

enum {
    CHAIN_ENTRIES_MAX = 8000, /* with the other fields, a record stays under 64 KiB */
    COMM_SIZE_MAX = 255,
};

struct map_key {
    uint64_t bias; /* the target's addresses less the file's */
    uint32_t pid;
    uint32_t epoch;
    uint32_t image;
    uint32_t segment;
};

/* The map that the last frame was in, as the next nearly always is. */
struct last_map {
    const struct image *image; /* nullptr once maps may have changed */
    const struct segment *segment;
    uint64_t bias;
    uint32_t pid;
};

struct exporter {
    struct perfdata_builder builder;
    struct input *input;
    const char *path;
    char buffer[OUTPUT_BUFFER_SIZE]; /* the file's */
    GHashTable *comms;               /* a tid to the name that was last written for it */
    GHashTable *epochs;              /* a pid to a number that changes whenever its maps may have */
    struct intern *maps;             /* the struct map_key of programs that were written */
    struct last_map last;
    uint32_t epoch_count;
    bool has_kernel;
    GArray *modules;
    uint64_t entries[CHAIN_ENTRIES_MAX + 1];
};

static void write_map(struct exporter *exporter, const struct record *moment, bool kernel,
                      const struct mmap_record *map)
{
    const bool has_id = map->build_id.size && map->build_id.size <= PERFDATA_BUILD_ID_SIZE;
    const struct perfdata_mmap head = {kernel ? BP_KERNEL_PID : moment->task.pid,
                                       kernel ? 0 : moment->task.tid, map->start, map->length,
                                       map->offset};
    struct perfdata_mmap2 more = {.protection = PROT_READ | PROT_EXEC, .flags = MAP_PRIVATE};

    if (has_id) {
        more.build_id_size = map->build_id.size;
        memcpy(more.build_id, map->build_id.data, map->build_id.size);
    }
    perfdata_put(&exporter->builder, &head, sizeof head);
    perfdata_put(&exporter->builder, &more, sizeof more);
    perfdata_put_text(&exporter->builder, map->path);
    perfdata_end_record(&exporter->builder, PERF_RECORD_MMAP2,
                        (kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
                            (has_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0),
                        moment);
}

static void write_linux_map(struct exporter *exporter, const struct record *moment,
                            struct mmap_record map)
{
    map.path = bytes_of(PERFDATA_KERNEL_NAME "_text");
    map.offset = map.start;
    write_map(exporter, moment, true, &map);
    exporter->has_kernel = true;
}

static void write_segment(struct exporter *exporter, const struct record *moment, bool kernel,
                          const struct image *image, struct segment part, uint64_t bias)
{
    const struct object *const file = image->names->has_names ? image->names : image->code;

    write_map(exporter, moment, kernel,
              &(struct mmap_record){part.address + bias,
                                    part.size,
                                    part.offset,
                                    {file->build_id.bytes, file->build_id.size},
                                    bytes_of(file->path)});
}

/* nullptr unless there is a file with its code. */
static const struct segment *segment_of(const struct place *place)
{
    struct image *const image = place->image;

    if (!image || !image_find_files(image) || !image->code)
        return nullptr;
    for (uint32_t i = 0; i < image->segments->len; i++) {
        const struct segment *const segment = &g_array_index(image->segments, struct segment, i);

        if (place->address - segment->address < segment->size)
            return segment;
    }
    return nullptr;
}

static uint64_t bias_of(const struct frame *frame)
{
    return frame->address - frame->is_return - frame->place->address;
}

/*
 * perf takes "the kernel" to be Linux, and would look for it on this machine. But it reads a module
 * from the path that its map gives. So a kernel goes out as a module of a Linux that has no code.
 * A module's map is that of its .text, and perf adds the other sections by itself.
 */
static uint64_t place_in_kernel(struct exporter *exporter, const struct record *moment,
                                const struct frame *frame)
{
    const struct image *const image = frame->place->image;
    const struct perfdata_module *module = perfdata_module_find(exporter->modules, image);
    const struct segment *const segment = module ? nullptr : segment_of(frame->place);

    if (segment) {
        /* From outside, its boot code is often seen first, and away from where it is linked. */
        const bool as_linked = exporter->input->run->origin == RUN_OUTSIDE && image->fixed;

        module =
            perfdata_module_add(exporter->modules, image, *segment, as_linked ? 0 : bias_of(frame));
        if (!exporter->has_kernel)
            write_linux_map(exporter, moment, (struct mmap_record){UINT64_MAX - 1, 1});
        write_segment(exporter, moment, true, image, module->text, module->bias);
    }
    return module ? frame->address - bias_of(frame) + module->bias
                  : perfdata_modules_avoid(exporter->modules, frame->address, 1);
}

static void ensure_program_map(struct exporter *exporter, const struct record *moment,
                               const struct frame *frame)
{
    const struct image *const image = frame->place->image;
    const uint32_t pid = moment->task.pid;
    const uint64_t bias = bias_of(frame);
    const struct last_map *const last = &exporter->last;

    if (!image || (image == last->image && pid == last->pid && bias == last->bias &&
                   frame->place->address - last->segment->address < last->segment->size))
        return;

    const struct segment *const segment = segment_of(frame->place);

    if (!segment)
        return;

    const uint32_t known = intern_count(exporter->maps);
    const struct map_key key = {
        .bias = bias,
        .pid = pid,
        .epoch = GPOINTER_TO_UINT(g_hash_table_lookup(exporter->epochs, GUINT_TO_POINTER(pid))),
        .image = image->id,
        .segment = segment - (const struct segment *)image->segments->data,
    };

    if (intern_add(exporter->maps, &key, sizeof key) == known)
        write_segment(exporter, moment, false, image, *segment, bias);
    exporter->last = (struct last_map){image, segment, bias, pid};
}

/* Writes any map that the frame needs. Returns the address that it has in the file. */
static uint64_t place_frame(struct exporter *exporter, const struct record *moment,
                            const struct frame *frame)
{
    if (frame->kernel)
        return place_in_kernel(exporter, moment, frame);
    ensure_program_map(exporter, moment, frame);
    return frame->address;
}

static void forget_maps(struct exporter *exporter, uint32_t pid)
{
    exporter->last.image = nullptr;
    g_hash_table_insert(exporter->epochs, GUINT_TO_POINTER(pid),
                        GUINT_TO_POINTER(++exporter->epoch_count));
}

/* With no file for its code, a map still gives its name and build id. */
static void pass_map(struct exporter *exporter, const struct record *record)
{
    const struct mmap_record *const map = &record->mmap;
    struct image *const image = images_get(exporter->input->images, map->path, map->build_id);

    forget_maps(exporter, record->task.pid);
    if (image_find_files(image) && image->code)
        return;
    if (record->task.pid == BP_KERNEL_PID && g_str_equal(image->raw_path, OUTSIDE_NAMELESS_CODE))
        return;
    if (perfdata_is_kernel(image->raw_path))
        write_linux_map(exporter, record, *map);
    else
        write_map(exporter, record, record->task.pid == BP_KERNEL_PID, map);
}

static void write_comm(struct exporter *exporter, const struct record *moment, const char *comm,
                       bool exec)
{
    g_hash_table_insert(exporter->comms, GUINT_TO_POINTER(moment->task.tid), (char *)comm);
    perfdata_put(&exporter->builder, &moment->task, sizeof moment->task);
    perfdata_put_text(&exporter->builder, (struct bp_bytes){comm, strnlen(comm, COMM_SIZE_MAX)});
    perfdata_end_record(&exporter->builder, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0,
                        moment);
}

static void write_task(struct exporter *exporter, const struct record *record)
{
    const bool fork = record->kind == RECORD_FORK;
    const struct bp_task_id parent = fork ? record->parent : record->task;
    const struct perfdata_task task = {record->task.pid, parent.pid, record->task.tid, parent.tid,
                                       record->time};

    g_hash_table_remove(exporter->comms, GUINT_TO_POINTER(record->task.tid));
    forget_maps(exporter, record->task.pid);
    perfdata_put(&exporter->builder, &task, sizeof task);
    perfdata_end_record(&exporter->builder, fork ? PERF_RECORD_FORK : PERF_RECORD_EXIT, 0, record);
}

static void add_record(void *state, const struct record *record, const char *comm,
                       const struct place *place)
{
    struct exporter *const exporter = state;

    (void)place;
    if (record->kind == RECORD_MMAP) {
        pass_map(exporter, record);
    } else if (record->kind == RECORD_FORK || record->kind == RECORD_EXIT) {
        write_task(exporter, record);
    } else if (record->kind == RECORD_COMM) {
        write_comm(exporter, record, comm, record->comm.cause == BP_COMM_EXEC);
        forget_maps(exporter, record->task.pid);
    } else if (record->kind == RECORD_LOSS && record->loss.samples) {
        perfdata_put_u64(&exporter->builder, record->loss.samples);
        perfdata_end_record(&exporter->builder, PERF_RECORD_LOST_SAMPLES, 0, record);
    }
}

/* Returns how many entries the chain has. The second is the sample's own address. */
static uint64_t place_frames(struct exporter *exporter, const struct sample *sample,
                             uint64_t *entries)
{
    uint64_t count = 0;

    for (uint32_t i = 0; i < sample->frame_count && count < CHAIN_ENTRIES_MAX; i++) {
        const struct frame *const frame = &sample->frames[i];

        if (i == 0 || frame->kernel != frame[-1].kernel)
            entries[count++] = frame->kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
        entries[count++] = place_frame(exporter, sample->record, frame);
    }
    return count;
}

/* perf reads the last register whether or not the CPU has it, and decodes only enabled samples. */
static void put_ibs(struct perfdata_builder *builder, const struct sample_record *sample, bool op)
{
    const uint32_t count = MAX(sample->ibs_count, op ? BP_OP_BR_TARGET + 1 : BP_FETCH_REGISTERS);
    const uint32_t capabilities = builder->run->machine.pmu.ibs_capabilities;

    perfdata_put_u32(builder, sizeof capabilities + count * sizeof *sample->ibs);
    perfdata_put_u32(builder, capabilities);
    perfdata_put_u64(builder, sample->ibs[0] | (op ? BP_IBS_OP_ENABLE : BP_IBS_FETCH_ENABLE));
    perfdata_put(builder, sample->ibs + 1, (count - 1) * sizeof *sample->ibs);
}

static void add_sample(void *state, const struct sample *sample)
{
    struct exporter *const exporter = state;
    struct perfdata_builder *const builder = &exporter->builder;
    const struct record *const record = sample->record;
    const struct sample_record *const taken = &record->sample;
    const struct bp_event *const event = &builder->run->events[taken->event].event;

    if (g_hash_table_lookup(exporter->comms, GUINT_TO_POINTER(record->task.tid)) != sample->comm)
        write_comm(exporter, record, sample->comm, false);

    uint64_t *const entries = exporter->entries;
    const uint64_t entry_count = place_frames(exporter, sample, entries);
    const uint64_t fields[] = {
        perfdata_id_of_event(taken->event),
        entries[1],
        (uint64_t)record->task.tid << 32 | record->task.pid,
        record->time,
        sample->has_data ? sample->data_address : 0,
        record->cpu == RECORD_NO_CPU ? 0 : record->cpu,
        taken->period,
    };

    perfdata_put(builder, fields, sizeof fields);
    if (builder->run->settings.flags & BP_CHAINS) {
        perfdata_put_u64(builder, entry_count);
        perfdata_put(builder, entries, entry_count * sizeof *entries);
    }
    if (event_is_ibs(event))
        put_ibs(builder, taken, event->type == BP_TYPE_IBS_OP);
    perfdata_end_record(
        builder, PERF_RECORD_SAMPLE,
        (sample->frames[0].kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
            (taken->ibs_count ? PERF_RECORD_MISC_EXACT_IP : 0),
        record);
}

static bool begin(const struct viewing *viewing, struct sink *sink, GError **error)
{
    const int descriptor = viewing->output->file;

    if (isatty(descriptor) || lseek(descriptor, 0, SEEK_CUR) != 0 ||
        fcntl(descriptor, F_GETFL) & O_APPEND)
        return refuse(error, "perf.data can only be written to a file (name one with -o)");

    FILE *const file = fdopen(dup(descriptor), "wb");

    if (!file)
        return refuse(error, "cannot write %s: %s", viewing->output->path, g_strerror(errno));

    struct exporter *const exporter = g_new(struct exporter, 1);

    *exporter = (struct exporter){
        .input = viewing->input,
        .path = viewing->output->path,
        .comms = g_hash_table_new(nullptr, nullptr),
        .epochs = g_hash_table_new(nullptr, nullptr),
        .maps = intern_new(0),
        .modules = g_array_new(false, false, sizeof(struct perfdata_module)),
    };
    setvbuf(file, exporter->buffer, _IOFBF, sizeof exporter->buffer);
    perfdata_builder_begin(&exporter->builder, file, viewing->input->run);
    *sink = (struct sink){exporter, add_sample, add_record, .chains = true, .all_records = true};
    /* cppcheck-suppress memleak ; the sink has it */
    return true;
}

static bool finish(void *state, GError **error)
{
    struct exporter *const exporter = state;

    perfdata_builder_finish(&exporter->builder);
    if (fflush(exporter->builder.file) || ferror(exporter->builder.file))
        return refuse(error, "cannot write %s: %s", exporter->path, g_strerror(errno));
    for (uint32_t i = 0; i < exporter->input->run->event_count; i++)
        summary_note_modelled(&exporter->input->run->events[i]);
    return true;
}

static void free_exporter(void *state)
{
    struct exporter *const exporter = state;

    fclose(exporter->builder.file);
    perfdata_builder_clear(&exporter->builder);
    g_hash_table_unref(exporter->comms);
    g_hash_table_unref(exporter->epochs);
    intern_free(exporter->maps);
    g_array_unref(exporter->modules);
    g_free(exporter);
}

const struct view perfdata_view = {begin, finish, free_exporter};
