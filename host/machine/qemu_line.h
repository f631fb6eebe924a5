/* A user's QEMU command line, less the options that the virtual PMU must choose. */
#ifndef HOST_MACHINE_QEMU_LINE_H
#define HOST_MACHINE_QEMU_LINE_H

#include <glib.h>

struct qemu_line {
    GPtrArray *kept;   /* the other arguments, in order and as they were; ends in nullptr */
    GString *replaced; /* those that asked for the host's CPU, in words for the user; or empty */
    char *cpu;         /* the -cpu to build on; nullptr if it was the host's */
    char *shift;       /* of -icount, or nullptr */
    bool paced;        /* it asks for the host's pace, or has something connect to the guest */
    bool query;        /* it starts no machine, as -version and -device help */
};

/* `argv` starts with QEMU's name, and ends in nullptr. */
void qemu_line_parse(struct qemu_line *line, const char *const *argv);
void qemu_line_clear(struct qemu_line *line);

/* The values of each `option`, such as "kernel", in a vector that points into the line. */
const char **qemu_line_values(const struct qemu_line *line, const char *option);

typedef struct qemu_line QemuLine;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QemuLine, qemu_line_clear)

#endif
