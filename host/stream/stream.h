/*
 * The one stream that feeds every view. A source pushes records in time order; the stream follows
 * tasks and their maps, names each sample's task and frames, and hands it to a sink.
 */
#ifndef HOST_STREAM_STREAM_H
#define HOST_STREAM_STREAM_H

#include "host/stream/record.h"
#include "host/stream/totals.h"
#include "host/symbols/images.h"

struct frame {
    uint64_t address;          /* as the target had it */
    const struct place *place; /* of a return address, that of the byte before it: the call */
    bool kernel;
    bool is_return;
};

/* Task names and places last as long as the images. Equal names are the same pointer. */
struct sample {
    const struct record *record; /* a RECORD_SAMPLE */
    const char *comm;            /* printable */
    const struct frame *frames;  /* innermost first; the first is the sampled instruction */
    uint32_t frame_count;        /* 1 or more */
    uint64_t count;              /* of the samples that the record stands for: 1, but for --exact */
    uint64_t own_address;        /* of the first, as in its place; exact even for a coarse sink */
    bool has_data;               /* it has a valid data address: IBS's, or a page fault's */
    uint64_t data_address;
    const struct symbol *data_symbol; /* nullptr if unknown, or if the sink did not ask */
    uint64_t data_offset;             /* within that symbol */
    const struct place *target;       /* of a branch that IBS saw taken; nullptr as the symbol is */
};

/* Either function may be nullptr. */
struct sink {
    void *context;
    void (*sample)(void *context, const struct sample *sample);
    /* Every other kind, after it took effect. `place` is that of a fault's pc, and else nullptr. */
    void (*record)(void *context, const struct record *record, const char *comm,
                   const struct place *place);
    bool chains;      /* resolve every frame, not only the first */
    bool data;        /* resolve data addresses and branch targets */
    bool coarse;      /* of a sample with no chain, any place in the right function will do */
    bool nameless;    /* it asks only which images are in use: any place in the right one will do */
    bool lines;       /* it shows source lines or inlining, so their absence is worth a warning */
    bool all_records; /* for a view: filters choose samples alone */
    const bool *stop; /* if given: once it is true, the source may end early */
};

/* `run` and `images` must outlive it. The sink is copied. */
struct stream *stream_new(const struct run *run, struct images *images, const struct sink *sink);
void stream_free(struct stream *stream);

void stream_push(struct stream *stream, const struct record *record);

/* A source need not decode what the sink has no use for. */
bool stream_wants_chains(const struct stream *stream);

/* Whether the sink's `stop` was set while a record was passed to it, or the budget is overspent. */
bool stream_stopped(const struct stream *stream);

/* Says why samples have no names: as images_warn() does, and for those that are in no image. */
void stream_warn(const struct stream *stream);

const struct run *stream_run(const struct stream *stream);

/* The stream keeps most of them. A source adds what only it can know: damage, and the end. */
struct totals *stream_totals(struct stream *stream);

#endif
