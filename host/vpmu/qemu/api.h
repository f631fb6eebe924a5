/*
 * What the plugin uses of QEMU, where that is the same from 7.2 on; port.h has the rest.
 * QEMU installs no header for these, and the second half is no promised interface: the binary
 * exports it for its own modules. That is why a binary must pass a self-test before it is used.
 */
#ifndef HOST_VPMU_QEMU_API_H
#define HOST_VPMU_QEMU_API_H

#include <stddef.h>
#include <stdint.h>

#define QEMU_EXPORT __attribute__((visibility("default")))

/* The plugin API. Under -icount the index that a callback gets can be another CPU's. */

struct qemu_tb;
struct qemu_insn;

struct qemu_info {
    const char *target;
    int oldest_api, api;
    bool system_emulation;
};

enum qemu_register_use {
    QEMU_NO_REGISTERS,
    QEMU_READS_REGISTERS,
    QEMU_WRITES_REGISTERS
};

/* On 7.2, asking for loads or stores alone gives the wrong ones. */
constexpr int QEMU_ALL_ACCESSES = 3;

typedef void qemu_run_fn(unsigned index, void *data);
typedef void qemu_access_fn(unsigned index, uint32_t info, uint64_t address, void *data);

QEMU_EXPORT int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc,
                                    char **argv);
size_t qemu_plugin_tb_n_insns(const struct qemu_tb *tb);
struct qemu_insn *qemu_plugin_tb_get_insn(const struct qemu_tb *tb, size_t index);
size_t qemu_plugin_insn_size(const struct qemu_insn *insn);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_insn *insn);
unsigned qemu_plugin_mem_size_shift(uint32_t info);
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_tb *tb, qemu_run_fn *callback,
                                          enum qemu_register_use use, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_insn *insn, qemu_run_fn *callback,
                                            enum qemu_register_use use, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_insn *insn, qemu_access_fn *callback,
                                      enum qemu_register_use use, int accesses, void *data);

/* QEMU's own functions. */

struct qemu_cpu;    /* CPUState */
struct qemu_env;    /* CPUX86State */
struct qemu_region; /* MemoryRegion */

struct qemu_region_ops {
    uint64_t (*read)(void *data, uint64_t offset, unsigned size);
    void (*write)(void *data, uint64_t offset, uint64_t value, unsigned size);
    void *with_attributes[2];
    int endianness;
    uint64_t limits[16]; /* zeros allow every access */
};

struct qemu_notifier {
    void (*notify)(struct qemu_notifier *notifier, void *data);
    struct qemu_notifier *next, **link;
};

constexpr int QEMU_LITTLE_ENDIAN = 2;
constexpr int QEMU_REGION_SIZE = 4096; /* ample for a MemoryRegion */

extern int use_icount;
extern char address_space_memory[];

void qemu_register_reset(void (*handler)(void *data), void *data);
struct qemu_cpu *qemu_get_cpu(int index);
void *object_get_class(struct qemu_cpu *cpu);
uint64_t object_property_get_uint(struct qemu_cpu *cpu, const char *name, void *error);
void async_run_on_cpu(struct qemu_cpu *cpu, void (*work)(struct qemu_cpu *cpu, uint64_t data),
                      uint64_t data);
void rcu_add_force_rcu_notifier(struct qemu_notifier *notifier);
void rcu_remove_force_rcu_notifier(struct qemu_notifier *notifier);
void tlb_flush(struct qemu_cpu *cpu);
void cpu_exit(struct qemu_cpu *cpu);
bool cpu_restore_state(struct qemu_cpu *cpu, uintptr_t host_pc);
[[noreturn]] void cpu_loop_exit_noexc(struct qemu_cpu *cpu);

[[noreturn]] void raise_exception_err(struct qemu_env *env, int vector, int error_code);
void cpu_svm_check_intercept_param(struct qemu_env *env, uint32_t exit_code, uint64_t parameter,
                                   uintptr_t host_pc);
void cpu_x86_cpuid(struct qemu_env *env, uint32_t leaf, uint32_t subleaf, uint32_t *eax,
                   uint32_t *ebx, uint32_t *ecx, uint32_t *edx);
/* Newer versions take no `operation`, and find it in `env`. */
uint32_t cpu_cc_compute_all(struct qemu_env *env, uint32_t operation);
int x86_cpu_gdb_write_register(struct qemu_cpu *cpu, const void *value, int number);
void x86_cpu_do_interrupt(struct qemu_cpu *cpu);
bool x86_cpu_exec_interrupt(struct qemu_cpu *cpu, int requests);
bool x86_cpu_tlb_fill(struct qemu_cpu *cpu, uint64_t address, int size, int access, int tlb,
                      bool probe, uintptr_t host_pc);
void breakpoint_handler(struct qemu_cpu *cpu);

constexpr int QEMU_CLOCK_VIRTUAL = 1;
constexpr int QEMU_TIMER_SIZE = 256; /* ample for a QEMUTimer */

int64_t qemu_clock_get_ns(int clock);
void icount_update(struct qemu_cpu *cpu);
int64_t icount_to_ns(int64_t instructions);
void timer_init_full(void *timer, void *group, int clock, int scale, int attributes,
                     void (*expired)(void *data), void *data);
void timer_mod_ns(void *timer, int64_t time);
void qemu_system_killed(int signal, int sender);
int qemu_shutdown_requested_get(void);
void main_loop_poll_add_notifier(struct qemu_notifier *notifier);
void cpu_stop_current(void);
struct qemu_chardev *serial_hd(int index);
int qemu_chr_be_can_write(struct qemu_chardev *device);
void qemu_chr_be_write(struct qemu_chardev *device, const uint8_t *bytes, int size);

struct qemu_region *get_system_memory(void);
struct qemu_region *get_system_io(void);
void memory_region_init_io(struct qemu_region *region, void *owner,
                           const struct qemu_region_ops *ops, void *data, const char *name,
                           uint64_t size);
void memory_region_add_subregion_overlap(struct qemu_region *parent, uint64_t offset,
                                         struct qemu_region *region, int priority);
int address_space_rw(void *space, uint64_t address, uint64_t attributes, void *bytes, uint64_t size,
                     bool write);

#endif
