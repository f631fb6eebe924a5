/*
 * What differs between versions of QEMU's plugin API. QEMU checks a plugin's version before it
 * calls it, so port.c is compiled once for each PORT_API that some QEMU has as its oldest, and
 * each is linked into a plugin of its own.
 */
#ifndef HOST_VPMU_QEMU_PORT_H
#define HOST_VPMU_QEMU_PORT_H

#include "host/vpmu/qemu/api.h"

QEMU_EXPORT extern const int qemu_plugin_version;

/* Has QEMU call translate_block() and translations_flushed(). */
void port_install(uint64_t id, const struct qemu_info *info);

void port_read_code(const struct qemu_insn *insn, uint8_t *code, size_t size);

/*
 * Where a CPU holds the memory callbacks for the accesses that a helper makes, as an offset; or 0
 * on a QEMU whose page walks take no notice of them.
 */
size_t port_locate_helper_callbacks(struct qemu_cpu *cpu);

/* Has QEMU throw away its translations. Not from within a block. */
void port_flush(struct qemu_cpu *cpu);

#endif
