/* Builds a program's address space and first stack, for execve() or for a new process. */
#include "kernel/os/exec.h"

#include "kernel/os/counters.h"
#include "kernel/os/page.h"
#include "kernel/os/port.h"
#include "kernel/os/process.h"
#include "kernel/os/sched.h"
#include "kernel/os/string.h"

enum {
    MAX_ARGUMENT_BYTES = 128 << 10,
    STACK_ALIGNMENT = 16
};

/* The arguments and then the environment, each string ended by a zero. */
struct strings {
    char *text;
    size_t size;
    size_t argument_count;
    size_t count;
};

/* A program that is ready to run. */
struct image {
    struct space space;
    uint64_t argc;
    uint64_t argv; /* the stack starts here, and the environment follows */
};

/* Puts the strings at the top of the stack, and the two lists of pointers below them. */
static bool write_stack(struct image *image, const struct strings *strings)
{
    uint64_t text = USER_END - strings->size;
    uint64_t list_size = (strings->count + 2) * sizeof(uint64_t);
    uint64_t pointer = text;

    image->argc = strings->argument_count;
    image->argv = (text - list_size) & ~(uint64_t)(STACK_ALIGNMENT - 1);
    for (size_t i = 0; i < strings->count; i++) {
        /* A new stack is zeros, so the nullptr after each list is there already. */
        uint64_t slot = image->argv + (i + (i >= image->argc)) * sizeof pointer;

        if (!space_write(&image->space, slot, &pointer, sizeof pointer))
            return false;
        pointer += strlen(strings->text + (pointer - text)) + 1;
    }
    return space_write(&image->space, text, strings->text, strings->size);
}

static long load(struct image *image, const char *path, const struct strings *strings)
{
    long error = space_create(&image->space, path);

    if (error || write_stack(image, strings))
        return error;
    space_destroy(&image->space);
    return -ABI_ENOMEM;
}

/* Needs the task lock. */
static void install(struct task *task, const struct image *image)
{
    struct trap_frame *frame = user_frame_of(task);

    task->process->space = image->space;
    copy_text(task->name, sizeof task->name, last_component(image->space.file->name));
    fpu_reset(&task->fpu);
    if (task == current_task()) {
        space_activate(&task->process->space);
        fpu_restore(&task->fpu);
    }
    port_task_executed(task);
    task_set_entry(task, image->space.program.entry, image->argv);
    frame->rdi = image->argc;
    frame->rsi = image->argv;
    frame->rdx = image->argv + (image->argc + 1) * sizeof(uint64_t);
}

static long append_list(struct strings *strings, uint64_t list)
{
    for (uint64_t pointer; list; list += sizeof pointer) {
        long length;

        if (!space_read(current_space(), &pointer, list, sizeof pointer))
            return -ABI_EFAULT;
        if (!pointer)
            break;
        length = space_read_text(current_space(), strings->text + strings->size, pointer,
                                 MAX_ARGUMENT_BYTES - strings->size);
        if (length < 0)
            return length;
        strings->size += length + 1;
        strings->count++;
    }
    return 0;
}

static long load_for_caller(struct image *image, const char *path, uint64_t argv, uint64_t envp)
{
    struct strings strings = {.text = pages_allocate(MAX_ARGUMENT_BYTES)};
    long error;

    if (!strings.text)
        return -ABI_ENOMEM;
    error = append_list(&strings, argv);
    strings.argument_count = strings.count;
    if (!error)
        error = append_list(&strings, envp);
    if (!error)
        error = load(image, path, &strings);
    pages_free(strings.text, MAX_ARGUMENT_BYTES);
    return error;
}

long exec_replace(uint64_t path, uint64_t argv, uint64_t envp)
{
    struct task *self = current_task();
    char name[BOARD_MAX_NAME];
    struct image image;
    struct space unwanted;
    long error = space_read_text(current_space(), name, path, sizeof name);

    if (error >= 0)
        error = load_for_caller(&image, name, argv, envp);
    if (error)
        return error;
    counters_close_all();

    spin_lock(&task_lock);
    if (end_other_threads()) {
        unwanted = self->process->space;
        user_frame_of(self)->rip = 0; /* the old program's frames mean nothing from here on */
        nmi_barrier();
        install(self, &image);
    } else {
        unwanted = image.space;
    }
    spin_unlock(&task_lock);
    space_destroy(&unwanted);
    return 0;
}

long exec_spawn(const char *path, struct bp_bytes arguments)
{
    struct strings strings = {.text = (char *)arguments.data, .size = arguments.size};
    struct process *process;
    struct task *task;
    struct image image;
    long result;

    for (size_t i = 0; i < strings.size; i++)
        strings.count += strings.text[i] == '\0';
    strings.argument_count = strings.count;
    result = load(&image, path, &strings);
    if (result)
        return result;

    process = process_create();
    task = process ? task_create(exit_if_killed) : nullptr;
    if (!task) {
        if (process)
            process_free(process);
        space_destroy(&image.space);
        return -ABI_ENOMEM;
    }
    spin_lock(&task_lock);
    task_register(task, process, nullptr);
    install(task, &image);
    process->group = process->pid;
    result = process->pid;
    spin_unlock(&task_lock);
    return result;
}

void exec_release(uint32_t pid)
{
    struct task *task;

    spin_lock(&task_lock);
    task = task_from(pid);
    if (task && task->tid == pid)
        wake(task);
    spin_unlock(&task_lock);
}
