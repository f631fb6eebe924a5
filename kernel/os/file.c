/* The table of files. A replaced file lives on while programs still run from it. */
#include "kernel/os/file.h"

#include "kernel/os/log.h"
#include "kernel/os/page.h"
#include "kernel/os/spinlock.h"
#include "kernel/os/string.h"

enum {
    MAX_FILES = 256
};

static struct spinlock lock;
static struct file *table[MAX_FILES];
static size_t count;

struct file *file_create(const char *name, size_t size)
{
    /* The contents start on a page of their own, so that programs can map them as they are. */
    struct file *file = pages_allocate(PAGE_SIZE + size);

    if (file) {
        *file = (struct file){
            .contents = {(char *)file + PAGE_SIZE, size}, .owns_contents = true, .users = 1};
        copy_text(file->name, sizeof file->name, name);
    }
    return file;
}

void file_hold(struct file *file)
{
    __atomic_add_fetch(&file->users, 1, __ATOMIC_RELAXED);
}

void file_release(struct file *file)
{
    if (__atomic_sub_fetch(&file->users, 1, __ATOMIC_ACQ_REL) == 0)
        pages_free(file, PAGE_SIZE + (file->owns_contents ? file->contents.size : 0));
}

static size_t index_of_path(const char *path)
{
    size_t i = 0;

    while (i < count && strcmp(table[i]->name, path) != 0)
        i++;
    return i;
}

static size_t index_of_last_component(const char *path)
{
    size_t i = 0;

    while (i < count && strcmp(last_component(table[i]->name), last_component(path)) != 0)
        i++;
    return i;
}

bool file_publish(struct file *file)
{
    size_t index;

    spin_lock(&lock);
    index = index_of_path(file->name);
    if (index < count)
        file_release(table[index]);
    if (index < MAX_FILES) {
        file_hold(file);
        table[index] = file;
        count = max(count, index + 1);
    }
    spin_unlock(&lock);
    return index < MAX_FILES;
}

struct file *file_open_index(size_t index)
{
    struct file *file = nullptr;

    spin_lock(&lock);
    if (index < count) {
        file = table[index];
        file_hold(file);
    }
    spin_unlock(&lock);
    return file;
}

struct file *file_open(const char *path)
{
    size_t index;

    spin_lock(&lock);
    index = index_of_path(path);
    if (index == count)
        index = index_of_last_component(path);
    if (index == count)
        index = MAX_FILES;
    spin_unlock(&lock);
    /* An index keeps its name for good. */
    return file_open_index(index);
}

void file_init(const struct board *board)
{
    for (unsigned i = 0; i < board->module_count; i++) {
        struct memory_range memory = board->modules[i].memory;
        struct file *file = file_create(board->modules[i].name, 0);

        if (!file)
            panic("no memory for the table of files");
        file->contents.data = physical_to_virtual(memory.start);
        file->contents.size = memory.end - memory.start;
        file->owns_contents = false;
        file_publish(file);
        file_release(file);
    }
}
