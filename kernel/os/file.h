/* The files that programs are run from: the loader's modules, and those that the host sends. */
#ifndef KERNEL_OS_FILE_H
#define KERNEL_OS_FILE_H

#include "boards/board.h"
#include "kernel/counter/buffer.h"

struct file {
    char name[BOARD_MAX_NAME];
    struct bp_bytes contents;
    bool owns_contents;
    unsigned users; /* the table is one, until another file takes the name */
};

void file_init(const struct board *board);

/* A file that nobody can find yet, with room for its contents. nullptr if memory is short. */
struct file *file_create(const char *name, size_t size);
/* Puts it in the table, in place of any of that name. Fails if the table is full. */
bool file_publish(struct file *file);

/* Looks for the whole path, and then for its last component. nullptr if neither is there. */
struct file *file_open(const char *path);
/* Opens the table's entries in turn. nullptr past the last. */
struct file *file_open_index(size_t index);
void file_hold(struct file *file);
void file_release(struct file *file);

#endif
