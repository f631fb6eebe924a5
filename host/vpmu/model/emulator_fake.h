/* Stands in for QEMU in unit tests: one CPU, a little physical memory, and blocks to run. */
#ifndef HOST_VPMU_MODEL_EMULATOR_FAKE_H
#define HOST_VPMU_MODEL_EMULATOR_FAKE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "host/vpmu/model/cpu.h"

constexpr int EMULATOR_MEMORY = 64 * 1024;
#define EMULATOR_TEST(test) cmocka_unit_test_setup_teardown(test, emulator_start, emulator_stop)

struct emulator {
    struct vpmu_geometry geometry; /* the defaults */
    struct vpmu_machine machine;
    struct vpmu_cpu cpu;
    struct vpmu_paging paging; /* off */
    struct vpmu_tested tested;
    uint8_t memory[EMULATOR_MEMORY];
    GPtrArray *blocks;
};

extern struct emulator emulator;
extern const struct vpmu_guest emulator_guest;

/* As cmocka's set-up and tear-down. */
int emulator_start(void **state);
int emulator_stop(void **state);

/* `code` is 64-bit instructions in hexadecimal, with spaces between them. */
struct vpmu_block *emulator_block(uint64_t address, enum vpmu_mode mode, const char *code);

/* Each does as the plugin does, fast path first. Parts that are wanted start at once. */
void emulator_enter(struct vpmu_block *block, uint64_t address);
void emulator_access(struct vpmu_block *block, unsigned instruction, uint64_t address);

/* Runs a block that branches to its own start, and leaves it at its end after the last round. */
void emulator_loop(struct vpmu_block *block, uint64_t address, unsigned rounds);

/* In both modes. */
uint64_t emulator_total(enum vpmu_event event);

#endif
