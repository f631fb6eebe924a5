/* The CPU buffer's format. docs/buffer-format.md is its specification. */
#ifndef BP_FORMAT_H
#define BP_FORMAT_H

#include <stdint.h>

enum {
    BP_FORMAT_VERSION = 1,
    BP_BLOCK_MIN = 1024, /* bytes, the header included */
    BP_BLOCK_MAX = 4096,
    BP_EVENT_CODES = 64, /* a record that starts with a lower byte is a sample of that event */
    BP_ESCAPE = 0xff,
    BP_VARINT_MAX = 10,
    BP_NAME_MAX = 63, /* of a task or a region */
    BP_PATH_MAX = 255,
    BP_BUILD_ID_MAX = 32,
    BP_PAYLOAD_MAX = 512, /* a custom payload that stands alone */
    BP_LABEL_MAX = 64,    /* a custom payload on a sample */
};

/* The task that owns the kernel's maps, which every other task shares. */
#define BP_KERNEL_PID UINT32_MAX

/* Records follow the header. The three loss counts run from the measurement's start, and wrap. */
struct bp_block {
    uint32_t sequence; /* from 0, on each CPU */
    uint16_t cpu;
    uint16_t length;   /* bytes of whole records */
    uint64_t time;     /* the first record's time is a step from this */
    uint64_t end_time; /* no later block of this CPU holds an earlier record; 0 while open */
    uint32_t lost_samples;
    uint32_t lost_task_records; /* fork, exit, comm and mmap, lost after this block's last record */
    uint32_t lost_other_records;
    uint32_t reserved;
};

/*
 * An escape is BP_ESCAPE, the mask, the length of the data section, and the section: one part for
 * each bit, lowest first. Numbers are LEB128 varints; a string is its length, then its bytes.
 */
enum bp_mask {
    BP_MASK_MODE = 1 << 0,      /* the mode changes */
    BP_MASK_KERNEL = 1 << 1,    /* ... to kernel, or else to user */
    BP_MASK_CHAIN = 1 << 2,     /* a string: see enum bp_context_flag */
    BP_MASK_TASK = 1 << 3,      /* pid, tid: the task of this record and those that follow */
    BP_MASK_IBS_FETCH = 1 << 4, /* a count, then that many of enum bp_fetch_register */
    BP_MASK_IBS_OP = 1 << 5,    /* a count, then that many of enum bp_op_register */
    BP_MASK_PERIOD = 1 << 6,    /* the weight of this sample and of later ones of its event */
    BP_MASK_ADDRESS = 1 << 7,   /* the data address of a page fault */
    BP_MASK_HALTED = 1 << 8,    /* no part: the CPU was halted */
    BP_MASK_CUSTOM = 1 << 9,    /* tag, string */
    /* A step in time. With this bit the escape is a record; without, a sample completes it. */
    BP_MASK_ALONE = 1 << 10,
    BP_MASK_FORK = 1 << 11,     /* the parent's pid and tid; the record's task is the child */
    BP_MASK_EXIT = 1 << 12,     /* status */
    BP_MASK_COMM = 1 << 13,     /* enum bp_comm_cause, name string */
    BP_MASK_MMAP = 1 << 14,     /* start, length, file offset, build id string, path string */
    BP_MASK_FAULT = 1 << 15,    /* vector, pc, data address: the task dies of this exception */
    BP_MASK_THROTTLE = 1 << 16, /* n: this CPU's periods are now stretched by 2^n */
    /*
     * enum bp_counts_kind, serial, first event, n, then n times (count, time enabled, time
     * running, samples taken), and a name string. All run from the measurement's start. A
     * snapshot of more than BP_COUNTS_BATCH events is several records with one time.
     */
    BP_MASK_COUNTS = 1 << 17,
};

/* The records whose loss would misname all that follows. */
#define BP_TASK_RECORDS (BP_MASK_FORK | BP_MASK_EXIT | BP_MASK_COMM | BP_MASK_MMAP)

enum bp_fetch_register {
    BP_FETCH_CTL,
    BP_FETCH_LINADDR,
    BP_FETCH_PHYSADDR,
    BP_FETCH_EXTD_CTL,
    BP_FETCH_REGISTERS
};

enum bp_op_register {
    BP_OP_CTL,
    BP_OP_RIP,
    BP_OP_DATA,
    BP_OP_DATA2,
    BP_OP_DATA3,
    BP_OP_DC_LINADDR,
    BP_OP_DC_PHYSADDR,
    BP_OP_BR_TARGET,
    BP_OP_DATA4,
    BP_OP_REGISTERS
};

enum bp_comm_cause {
    BP_COMM_RENAMED,
    BP_COMM_EXEC,     /* the process has no maps now */
    BP_COMM_RESTATED, /* made up for a task that already exists; its maps follow */
};

enum bp_counts_kind {
    /* Of the block's CPU. */
    BP_COUNTS_START,    /* measuring begins */
    BP_COUNTS_PROGRESS, /* at each flush, so that a crash loses little */
    BP_COUNTS_INTERVAL, /* serial: how many whole intervals have passed */
    BP_COUNTS_FINAL,
    /* Of the record's task. */
    BP_COUNTS_TASK,         /* serial: the interval just passed; 0 at its exit and at the end */
    BP_COUNTS_REGION_BEGIN, /* serial: enum bp_mark_origin. Only this kind has a name */
    BP_COUNTS_REGION_END,   /* of the task's innermost open region */
};

enum {
    BP_COUNTS_BATCH = 8
};

/* Marks of each origin have their own cost. */
enum bp_mark_origin {
    BP_MARK_KERNEL,
    BP_MARK_USER
};

/*
 * A chain is a list of contexts, innermost first: one for each stack that was interrupted. A
 * context is a byte of these flags, the entries that they announce, and then return addresses.
 */
enum bp_context_flag {
    BP_CONTEXT_KERNEL = 1 << 0,
    BP_CONTEXT_PC = 1 << 1,    /* where it was interrupted; if absent, at the sample's pc */
    BP_CONTEXT_WORD0 = 1 << 2, /* the word on top of its stack, which may be a return address */
    BP_CONTEXT_WORD1 = 1 << 3, /* the word above that */
    BP_CONTEXT_CUT = 1 << 4,   /* its outermost frames did not fit */
    /* An interrupt stopped it, so it did not cause the inner ones. Set only from outside. */
    BP_CONTEXT_BYSTANDER = 1 << 5,
};

/*
 * An entry is 3 bytes: the low bits of an address. The high bits are those of the last far
 * address, or at first of the sample's pc.
 */
enum {
    BP_ENTRY_SIZE = 3,
    BP_ENTRY_MASK = 0xffffff,
    BP_ENTRY_NEXT_CONTEXT = 0xfffffe,
    BP_ENTRY_FAR = 0xffffff, /* the whole address follows, in 8 bytes */
    BP_CHAIN_MAX = 2048,     /* bytes; and at most half a block */
};

/*
 * Console text, for a target with no agent. An object is its first line, any further lines, and a
 * line with its CRC-32. A line is the prefix, the kind, a space and base64.
 */
#define BP_TEXT_PREFIX "@bareperf "

enum bp_text_kind {
    BP_TEXT_CONTROL = 'C', /* struct bp_control, up to the last event in use */
    BP_TEXT_BLOCK = 'B',
    BP_TEXT_MORE = '+',
    BP_TEXT_CRC = '=',
};

#endif
