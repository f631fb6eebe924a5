/* The ports: API 1 is QEMU 7.2 to 8.2, APIs 2 to 6 are 9.0 to 11.0, and API 7 is 11.1. */
#include "host/vpmu/qemu/port.h"

#include <glib.h>
#include <malloc.h>

#include "host/vpmu/qemu/translate.h"

constexpr int API_COPIES_CODE = 3;
#define API_USER_DATA 7

const int qemu_plugin_version = PORT_API;
static int running_api;

#if PORT_API >= API_USER_DATA
typedef void translate_fn(struct qemu_tb *tb, void *data);
typedef void flushed_fn(void *data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, translate_fn *callback, void *data);
void qemu_plugin_register_flush_cb(uint64_t id, flushed_fn *callback, void *data);

static void translate(struct qemu_tb *tb, void *)
{
    translate_block(tb);
}

static void flushed(void *)
{
    translations_flushed();
}

static void register_callbacks(uint64_t id)
{
    qemu_plugin_register_vcpu_tb_trans_cb(id, translate, nullptr);
    qemu_plugin_register_flush_cb(id, flushed, nullptr);
}
#else
typedef void translate_fn(uint64_t id, struct qemu_tb *tb);
typedef void flushed_fn(uint64_t id);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, translate_fn *callback);
void qemu_plugin_register_flush_cb(uint64_t id, flushed_fn *callback);

static void translate(uint64_t, struct qemu_tb *tb)
{
    translate_block(tb);
}

static void flushed(uint64_t)
{
    translations_flushed();
}

static void register_callbacks(uint64_t id)
{
    qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
    qemu_plugin_register_flush_cb(id, flushed);
}
#endif

void port_install(uint64_t id, const struct qemu_info *info)
{
    running_api = info->api;
    register_callbacks(id);
}

/* Before API_COPIES_CODE it takes only `insn`, and returns the code's address. */
uintptr_t qemu_plugin_insn_data(const struct qemu_insn *insn, void *code, size_t size);

void port_read_code(const struct qemu_insn *insn, uint8_t *code, size_t size)
{
    const uintptr_t result = qemu_plugin_insn_data(insn, code, size);

    if (running_api < API_COPIES_CODE)
        memcpy(code, (const void *)result, size);
}

/* These two are as they are before API_COPIES_CODE. */
struct qemu_callback {
    qemu_access_fn *function;
    void *data;
    int kind; /* 0 for a call */
    int accesses;
};

__attribute__((weak)) void qemu_plugin_vcpu_mem_cb(void *cpu, uint64_t address, uint32_t operation,
                                                   int access);

static void note_call(unsigned, uint32_t, uint64_t, void *data)
{
    *(bool *)data = true;
}

/* QEMU is shown a false CPU in which each word is a list of one callback, and calls one of them. */
size_t port_locate_helper_callbacks(struct qemu_cpu *cpu)
{
    if (running_api >= API_COPIES_CODE || !qemu_plugin_vcpu_mem_cb)
        return 0;

    const size_t count = malloc_usable_size(cpu) / sizeof(void *);
    g_autofree GArray **words = g_new(GArray *, count);
    g_autofree struct bait {
        GArray list;
        struct qemu_callback callback;
        bool called;
    } *baits = g_new(struct bait, count);

    for (size_t i = 0; i < count; i++) {
        baits[i] = (struct bait){{(char *)&baits[i].callback, 1},
                                 {note_call, &baits[i].called, 0, QEMU_ALL_ACCESSES}};
        words[i] = &baits[i].list;
    }
    qemu_plugin_vcpu_mem_cb(words, 0, 0, QEMU_ALL_ACCESSES);
    for (size_t i = 0; i < count; i++) {
        if (baits[i].called)
            return i * sizeof(void *);
    }
    return 0;
}

/* The name is no part of the plugin API, so its version does not tell which there is. */
__attribute__((weak)) void tb_flush(struct qemu_cpu *cpu);
__attribute__((weak)) void queue_tb_flush(struct qemu_cpu *cpu);

void port_flush(struct qemu_cpu *cpu)
{
    if (queue_tb_flush)
        queue_tb_flush(cpu);
    else
        tb_flush(cpu);
}
