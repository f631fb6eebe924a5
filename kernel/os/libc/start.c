/* What runs before main(), and each thread's own state. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel/os/libc/internal.h"

enum {
    STACK_ALIGNMENT = 16
};

struct tls_layout {
    const char *image;
    size_t image_size;
    size_t size;
    size_t alignment;
};

/* From the linker script. */
extern const struct tls_layout __tls_layout;
extern void (*const __init_array_start[])(void), (*const __init_array_end[])(void);
extern void (*const __fini_array_start[])(void), (*const __fini_array_end[])(void);

int main(int argc, char **argv, char **envp);

void *__dso_handle;
unsigned __running_threads = 1;

struct _reent *__getreent(void)
{
    return this_thread()->reent;
}

static size_t round_up(size_t size, size_t alignment)
{
    return alignment ? (size + alignment - 1) & ~(alignment - 1) : size;
}

static size_t block_alignment(void)
{
    return __tls_layout.alignment > STACK_ALIGNMENT ? __tls_layout.alignment : STACK_ALIGNMENT;
}

size_t __thread_block_size(void)
{
    return round_up(sizeof(struct __thread_block), block_alignment()) + block_alignment() +
           round_up(__tls_layout.size, block_alignment());
}

struct __thread_block *__make_thread_block(char *top)
{
    size_t tls_size = round_up(__tls_layout.size, __tls_layout.alignment);
    char *highest = top - sizeof(struct __thread_block);
    struct __thread_block *block = (void *)(highest - (uintptr_t)highest % block_alignment());
    char *variables = (char *)block - tls_size;

    memset(variables, 0, tls_size + sizeof *block);
    memcpy(variables, __tls_layout.image, __tls_layout.image_size);
    block->self = block;
    block->alive = true;
    return block;
}

static size_t count_between(const void *start, const void *end)
{
    return ((uintptr_t)end - (uintptr_t)start) / sizeof(void (*)(void));
}

static void run_destructors(void)
{
    for (size_t i = count_between(__fini_array_start, __fini_array_end); i-- > 0;)
        __fini_array_start[i]();
}

void __run_program(int argc, char **argv, char **envp)
{
    size_t size = __thread_block_size();
    /* cppcheck-suppress allocaCalled ; it lasts, as this function never returns */
    struct __thread_block *block = __make_thread_block((char *)__builtin_alloca(size) + size);

    block->reent = _GLOBAL_REENT;
    system_call(SYS_SET_FS_BASE, (long)block, 0, 0);
    environ = envp;
    atexit(run_destructors);
    for (size_t i = 0; i < count_between(__init_array_start, __init_array_end); i++)
        __init_array_start[i]();
    exit(main(argc, argv, envp));
}
