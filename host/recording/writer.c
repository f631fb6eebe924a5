/*
 * Each block goes through two streams, whose only product is the symbols that they look up. One
 * takes it at once, so that a file cut after this block has its names. The other takes it in time
 * order, and so catches the samples that came before their map did, from another CPU.
 */
#include "host/recording/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/base/paths.h"
#include "host/match/kept.h"
#include "host/recording/chunk.h"
#include "host/recording/names.h"
#include "host/stream/block.h"
#include "host/stream/json.h"
#include "host/stream/merge.h"

enum {
    TEXT_MAX = 4096 /* of each string in the description */
};

struct recording {
    char *path;
    char *real_path; /* where its links lead */
    int file;
    bool created;   /* no file had the path, or that one was moved aside */
    char *old_path; /* where it was moved to; else nullptr */
    bool begun;     /* the description is written, so the file is readable */
    uint64_t size;
    const struct run *run;
    struct images *images;
    struct stream *at_once;
    struct stream *in_order;
    struct merge *merge;
    GHashTable *written_images;
    guint written_symbols;
    struct chunk_packer *packer;
    GByteArray *pending; /* whole chunks */
    struct block_decoder decoder;
};

/* Whoever named the file knows by which option. */
static const char *advice_for(const char *path)
{
    return g_str_equal(path, RECORDING_DEFAULT_PATH) ? "choose another file with -o"
                                                     : "choose another file";
}

static bool refuse_path(const char *path, GError **error)
{
    return refuse(error, "cannot write %s: %s (%s)", path, g_strerror(errno), advice_for(path));
}

bool recording_check_path(const char *path, GError **error)
{
    g_autofree char *real = path_follow(path);
    g_autofree char *folder = g_path_get_dirname(real);
    const int descriptor = path_descriptor(path);
    struct stat status;

    if (descriptor >= 0)
        return fstat(descriptor, &status) == 0 || refuse_path(path, error);
    if (stat(path, &status) != 0) {
        if (errno != ENOENT || path[0] == '\0')
            return refuse_path(path, error);
    } else if (S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        return refuse_path(path, error);
    } else if (!S_ISREG(status.st_mode) || g_file_test(real, G_FILE_TEST_IS_SYMLINK)) {
        return access(path, W_OK) == 0 || refuse_path(path, error);
    }
    return access(folder, W_OK | X_OK) == 0 || refuse_path(path, error);
}

char *recording_old_path(const char *path)
{
    g_autofree char *real = path_follow(path);

    return g_strconcat(real, RECORDING_OLD_SUFFIX, nullptr);
}

bool recording_keeps_earlier(const char *path)
{
    g_autofree char *real = path_follow(path);
    struct stat status;

    return path_descriptor(path) < 0 && lstat(real, &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_size != 0;
}

static bool open_file(struct recording *recording, GError **error)
{
    const char *path = recording->path;
    g_autofree char *old = recording_old_path(path);
    struct stat status;

    recording->real_path = path_follow(path);
    if (recording_keeps_earlier(path)) {
        if (rename(recording->real_path, old) != 0)
            return refuse(error, "cannot keep %s as %s: %s (%s)", path, old, g_strerror(errno),
                          advice_for(path));
        recording->old_path = g_steal_pointer(&old);
    }
    recording->created = path_descriptor(path) < 0 && lstat(recording->real_path, &status) != 0;
    recording->file = path_open_output(path, O_TRUNC);
    return recording->file >= 0 || refuse_path(path, error);
}

static void undo_opening(const struct recording *recording)
{
    if (recording->old_path)
        (void)rename(recording->old_path, recording->real_path);
    else if (recording->created)
        (void)unlink(recording->real_path);
}

static void add_chunk(struct recording *recording, enum chunk_type type, const void *content,
                      size_t size)
{
    chunk_pack(recording->packer, (struct chunk){type, {content, size}}, recording->pending);
}

static bool write_pending(struct recording *recording, GError **error)
{
    GByteArray *pending = recording->pending;

    while (pending->len != 0) {
        const ssize_t written = write(recording->file, pending->data, pending->len);

        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0 && !recording->begun)
            return refuse_path(recording->path, error);
        if (written < 0)
            return refuse(error, "cannot write %s: %s (what was written is still readable)",
                          recording->path, g_strerror(errno));
        recording->size += (uint64_t)written;
        g_byte_array_remove_range(pending, 0, (guint)written);
    }
    return true;
}

/* A command line can be longer than a chunk. */
static void shorten_texts(json_object *json)
{
    json_object_iter entry;

    json_object_object_foreachC(json, entry)
    {
        if (json_object_get_string_len(entry.val) > TEXT_MAX) {
            g_autofree char *start = g_strndup(json_object_get_string(entry.val), TEXT_MAX);
            g_autofree char *valid = g_utf8_make_valid(start, -1);

            json_object_set_string(entry.val, valid);
        }
    }
}

static bool add_json(struct recording *recording, enum chunk_type type, json_object *json,
                     GError **error)
{
    size_t size;

    shorten_texts(json);

    const char *text = json_object_to_json_string_length(json, JSON_C_TO_STRING_PLAIN, &size);

    if (size > CHUNK_MAX)
        return refuse(error, "the run's description is over %d bytes (use shorter event names)",
                      CHUNK_MAX);
    add_chunk(recording, type, text, size);
    return true;
}

static bool write_start(struct recording *recording, GError **error)
{
    const uint32_t version = RECORDING_VERSION;
    g_autoptr(json_object) description = run_to_json(recording->run);

    g_byte_array_append(recording->pending, (const uint8_t *)RECORDING_MAGIC,
                        strlen(RECORDING_MAGIC));
    g_byte_array_append(recording->pending, (const uint8_t *)&version, sizeof version);
    /* Twice, as nothing else can be read without it. */
    for (int copy = 0; copy < 2; copy++) {
        if (!add_json(recording, CHUNK_DESCRIPTION, description, error))
            return false;
    }
    recording->begun = write_pending(recording, error);
    return recording->begun;
}

static void ignore_sample(void *context, const struct sample *sample)
{
    (void)context;
    (void)sample;
}

static void ignore_record(void *context, const struct record *record, const char *comm,
                          const struct place *place)
{
    (void)context;
    (void)record;
    (void)comm;
    (void)place;
}

/* A sink for which a stream resolves everything that a reader could want. */
static struct sink thorough(const struct sink *wanted)
{
    struct sink sink = wanted ? *wanted : (struct sink){};

    sink.sample = sink.sample ? sink.sample : ignore_sample;
    sink.record = sink.record ? sink.record : ignore_record;
    sink.chains = true;
    sink.data = true;
    return sink;
}

struct recording *recording_create(const char *path, const struct run *run, struct images *images,
                                   const struct sink *sink, GError **error)
{
    struct recording *recording = g_new0(struct recording, 1);
    const struct sink silent = thorough(nullptr);
    const struct sink watched = thorough(sink);

    recording->path = g_strdup(path);
    recording->file = -1;
    recording->run = run;
    recording->images = images;
    recording->at_once = stream_new(run, images, &silent);
    recording->in_order = stream_new(run, images, &watched);
    recording->merge = merge_new(recording->in_order);
    recording->written_images = g_hash_table_new(nullptr, nullptr);
    recording->packer = chunk_packer_new();
    recording->pending = g_byte_array_new();
    if (open_file(recording, error) && write_start(recording, error))
        return recording;
    undo_opening(recording);
    recording_free(recording);
    return nullptr;
}

static void add_image(struct recording *recording, struct image *image)
{
    if (!image->segments || !g_hash_table_add(recording->written_images, image))
        return;

    g_autoptr(GByteArray) content = g_byte_array_new();

    names_put_image(content, image);
    add_chunk(recording, CHUNK_IMAGE, content->data, content->len);
}

static void add_new_names(struct recording *recording)
{
    const GPtrArray *images = images_list(recording->images);
    const GPtrArray *symbols = images_symbols(recording->images);
    const bool with_hints = recording->run->settings.flags & BP_CHAINS;
    g_autoptr(GByteArray) content = g_byte_array_new();

    for (guint i = 0; i < images->len; i++) {
        struct image *image = images->pdata[i];

        if (image->used || g_tree_nnodes(image->symbols) != 0)
            add_image(recording, image);
    }
    while (recording->written_symbols < symbols->len) {
        const struct symbol *symbol = symbols->pdata[recording->written_symbols++];

        if (symbol->image->segments)
            names_put_symbol(content, symbol, with_hints);
        if (recording->written_symbols == symbols->len ||
            content->len > CHUNK_MAX - NAMES_SYMBOL_MAX) {
            add_chunk(recording, CHUNK_SYMBOLS, content->data, content->len);
            g_byte_array_set_size(content, 0);
        }
    }
}

static void add_code(struct recording *recording, const struct mmap_record *map)
{
    const struct bp_bytes page = kept_code_export(recording->run->code, kept_code_number(map));

    if (page.size != 0)
        add_chunk(recording, CHUNK_CODE, page.data, page.size);
}

bool recording_add_block(struct recording *recording, const void *block, size_t size,
                         GError **error)
{
    uint8_t copy[BP_BLOCK_MAX];
    struct bp_block header;
    struct record record;

    /* The target may still be writing the original. */
    size = MIN(size, sizeof copy);
    memcpy(copy, block, size);
    merge_add_block(recording->merge, copy, size);
    if (block_read_header(recording->run, copy, size, &header)) {
        size = sizeof header + header.length;
        block_decoder_start(&recording->decoder, recording->run, copy);
        while (block_decode(&recording->decoder, &record)) {
            stream_push(recording->at_once, &record);
            if (record.kind == RECORD_MMAP && recording->run->code)
                add_code(recording, &record.mmap);
        }
    }
    add_new_names(recording);
    add_chunk(recording, CHUNK_BLOCK, copy, size);
    return write_pending(recording, error);
}

bool recording_finish(struct recording *recording, GError **error)
{
    g_autoptr(json_object) end = json_object_new_object();

    merge_flush(recording->merge);
    add_new_names(recording);
    json_put_text(end, "outcome", recording->run->outcome);
    json_put_text(end, "unrepeatable", recording->run->unrepeatable);
    json_put_hex(end, "findings", recording->run->machine.pmu.findings);
    return add_json(recording, CHUNK_END, end, error) && write_pending(recording, error);
}

const struct totals *recording_totals(const struct recording *recording)
{
    return stream_totals(recording->in_order);
}

uint64_t recording_size(const struct recording *recording)
{
    return recording->size;
}

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    if (recording->file >= 0)
        close(recording->file);
    merge_free(recording->merge);
    stream_free(recording->at_once);
    stream_free(recording->in_order);
    g_hash_table_unref(recording->written_images);
    chunk_packer_free(recording->packer);
    g_byte_array_unref(recording->pending);
    g_free(recording->old_path);
    g_free(recording->real_path);
    g_free(recording->path);
    g_free(recording);
}
