/*
 * What the plugin and the host say to each other when a guest is measured from outside.
 *
 * The plugin asks, over a packet socket, and the machine stands still until the host has replied.
 * So nothing that the guest does depends on the host's pace. The host's own wishes go through the
 * mailbox of the shared area. Both ends are of one build.
 */
#ifndef HOST_VPMU_OUTSIDE_PROTOCOL_H
#define HOST_VPMU_OUTSIDE_PROTOCOL_H

#include <limits.h>

#include "host/vpmu/model/block.h"
#include "kernel/counter/control.h"

constexpr uint32_t OUTSIDE_NO_IMAGE = UINT32_MAX;
/* The paths in maps of code that is no image's. The second kind has a struct outside_code. */
#define OUTSIDE_NAMELESS_CODE "//anon"
#define OUTSIDE_KEPT_CODE "//code"
constexpr int OUTSIDE_CLOCK_HZ = 1'000'000'000;

enum {
    OUTSIDE_TRIGGERS_MAX = 64,
    OUTSIDE_TEXT_MAX = 255,
    OUTSIDE_INPUT_MAX = 64 * 1024,
    OUTSIDE_ALIKE_MAX = 64,
    OUTSIDE_DIFFERENCES_MAX = 32,
    OUTSIDE_KEPT_MAX = 16384,
};

/* Each with its reply. A reply that says nothing is one byte. */
enum outside_question : uint32_t {
    OUTSIDE_HELLO,       /* struct outside_plan; or the host hangs up, and QEMU exits */
    OUTSIDE_READY,       /* the shared area is laid out */
    OUTSIDE_CODE,        /* struct outside_match */
    OUTSIDE_IMAGE,       /* struct outside_image */
    OUTSIDE_DIFFERENCES, /* struct outside_differences */
    OUTSIDE_BLOCKS,      /* one has been sealed */
    OUTSIDE_BEGUN,       /* what went before was provisional, and is void */
    OUTSIDE_END,
};

enum outside_end : uint32_t {
    OUTSIDE_END_DURATION,
    OUTSIDE_END_UNTIL,
    OUTSIDE_END_FAILED, /* by OUTSIDE_FAIL */
    OUTSIDE_END_WISHED,
    OUTSIDE_END_EXIT, /* of QEMU */
    OUTSIDE_END_REBOOT,
    OUTSIDE_END_TRIPLE_FAULT,
    OUTSIDE_END_HALTED, /* every CPU, with interrupts off */
};

enum outside_disks : uint8_t {
    OUTSIDE_DISKS_STEADY,
    OUTSIDE_DISKS_RACED,   /* the host chose the order in which a virtio disk's requests finished */
    OUTSIDE_DISKS_TIMED,   /* a timer on the host's clock made one finish early */
    OUTSIDE_DISKS_STALLED, /* one kept the machine waiting too long, and all were left to QEMU */
};

struct outside_ending {
    enum outside_end cause;
    uint32_t unreturned; /* calls of OUTSIDE_INSIDE functions */
    uint64_t calls;      /* all of them, but for those that one makes of another */
    uint64_t reached;    /* a bit for each trigger */
    uint64_t pc;         /* of the CPU that ran last */
    uint8_t status;      /* QEMU's, with OUTSIDE_END_EXIT */
    bool folded;         /* there were too many call paths to keep recursion apart */
    bool line_open;      /* it is stopped in the middle of a line, as far as its console is read */
    enum outside_disks disks;
};

/* Only OUTSIDE_CODE sends the page. */
struct outside_request {
    enum outside_question question;
    uint32_t cpus;
    uint32_t image;
    uint64_t images; /* a bit for each */
    struct outside_ending ending;
    uint64_t address; /* of code that is about to run */
    bool kernel;
    uint8_t page[VPMU_PAGE_SIZE];
};

/* Where the code in a page comes from. It holds at any address that the page is mapped at. */
struct outside_origin {
    uint32_t image;      /* its index on the host, or OUTSIDE_NO_IMAGE */
    uint16_t start, end; /* the part of the page that is the image's */
    uint64_t own;        /* the image's own address for the page's first byte */
    uint64_t offset;     /* the same, in its file; with no image, among the kept pages, or 0 */
    uint64_t alike;      /* a bit for each image that has the same code at the same place */
};

/* What has run of a page that is no image's. A recording's code chunk is the same. */
struct outside_code {
    uint32_t number; /* from 1 */
    uint32_t kernel;
    uint64_t address; /* in the page, of the first code to run */
    uint8_t ran[VPMU_PAGE_SIZE / CHAR_BIT];
    uint8_t calls[VPMU_PAGE_SIZE / CHAR_BIT]; /* of those bytes, each that begins a direct call */
    uint8_t bytes[VPMU_PAGE_SIZE];            /* zeros where nothing ran */
};

struct outside_image {
    char name[BP_PATH_MAX + 1];
    uint32_t build_id_size;
    uint8_t build_id[BP_BUILD_ID_MAX];
    bool library; /* it does not name the process that runs it */
};

/* The first pages in which some images do not all have the same code. */
struct outside_differences {
    uint32_t count;
    struct outside_difference {
        uint64_t own;    /* the first such byte of the page */
        uint64_t owners; /* a bit for each of them that has any code in the page */
    } places[OUTSIDE_DIFFERENCES_MAX];
};

struct outside_match {
    struct outside_origin origin;
    bool usurper; /* the code is no image's, but runs where one is linked */
    /* A bit for each byte that was taken for a variable's. If one is to run, ask again. */
    uint8_t variables[VPMU_PAGE_SIZE / CHAR_BIT];
};

/* In the order in which they act, when several share a place. */
enum outside_action : uint32_t {
    OUTSIDE_FAIL,
    OUTSIDE_FINISH, /* as OUTSIDE_UNTIL, but even if measuring never began */
    OUTSIDE_UNTIL,
    OUTSIDE_FROM,
    OUTSIDE_INSIDE,
    OUTSIDE_IDLE,
};

struct outside_trigger {
    enum outside_action action;
    uint32_t image; /* OUTSIDE_NO_IMAGE for a text on the console */
    uint64_t own;
    char text[OUTSIDE_TEXT_MAX + 1];
};

enum outside_start : uint32_t {
    OUTSIDE_AT_RESET,
    OUTSIDE_AT_IMAGE, /* until one runs, the measurement is provisional */
    OUTSIDE_AT_TRIGGER,
};

/* The first byte of a message in the mailbox. */
enum outside_wish {
    OUTSIDE_WISH_PAUSE,
    OUTSIDE_WISH_RESUME,
    OUTSIDE_WISH_END,
};

/* Times are in nanoseconds. */
struct outside_plan {
    char area[64]; /* the path of a file, of the size that the rings are to have */
    char kept[64]; /* and of one of OUTSIDE_KEPT_MAX struct outside_code; empty to keep none */
    struct bp_target target;
    struct bp_settings settings;
    struct bp_event events[BP_EVENT_CODES];
    uint64_t unsupported; /* a bit for each event to leave at zero */
    uint64_t total_only;  /* and for each modelled one that `exact` need not place */
    enum outside_start start;
    bool exact;
    bool programs_only; /* leave out address spaces that run no user code */
    bool has_images;
    bool awaits_prompt; /* the input is typed only once measuring has begun */
    bool runs_on;       /* the machine is left running when the measurement ends */
    bool attended;      /* a machine that has halted for good is left for a person to end */
    uint32_t trigger_count;
    struct outside_trigger triggers[OUTSIDE_TRIGGERS_MAX];
    uint32_t input_size;
    uint8_t input[OUTSIDE_INPUT_MAX];
};

#define OUTSIDE_PLUGIN_KEY "outside" /* its value names the host's socket, an abstract one */

/* Sends the request, and waits for the reply. `reply` may be nullptr; with no host it stays. */
typedef void outside_ask_fn(struct outside_request *request, void *reply, size_t size);

static inline uint64_t outside_page_of(uint64_t address)
{
    return address & ~(uint64_t)(VPMU_PAGE_SIZE - 1);
}

static inline bool outside_bit(const uint8_t *bits, size_t at)
{
    return bits[at / CHAR_BIT] >> at % CHAR_BIT & 1;
}

static inline void outside_set_bit(uint8_t *bits, size_t at)
{
    bits[at / CHAR_BIT] |= 1U << at % CHAR_BIT;
}

/* The number of its struct outside_code, or 0. `origin` may be nullptr. */
static inline uint32_t outside_origin_kept(const struct outside_origin *origin)
{
    return origin && origin->image == OUTSIDE_NO_IMAGE ? origin->offset / VPMU_PAGE_SIZE : 0;
}

/* Code of no image is taken to fill its page. */
static inline bool outside_origin_covers(const struct outside_origin *origin, unsigned within)
{
    return origin->image == OUTSIDE_NO_IMAGE || (origin->start <= within && within < origin->end);
}

/* A bit for each image that has this code, as far as there are bits. `origin` may be nullptr. */
static inline uint64_t outside_origin_images(const struct outside_origin *origin)
{
    return origin && origin->image < OUTSIDE_ALIKE_MAX
               ? origin->alike | UINT64_C(1) << origin->image
               : 0;
}

static inline bool outside_origin_is(const struct outside_origin *origin, uint32_t image)
{
    return origin->image == image || (image < OUTSIDE_ALIKE_MAX && (origin->alike >> image & 1));
}

#endif
