/* Source lines and inlined functions, from DWARF. */
#ifndef HOST_SYMBOLS_LINES_H
#define HOST_SYMBOLS_LINES_H

#include "host/symbols/object.h"

/* The line of an address that has none. */
extern const struct source_line unknown_line;

/* It lasts as long as the object, which may be nullptr. Equal strings are the same pointer. */
const struct source_line *lines_find(struct object *object, uint64_t address);

/* What lines_find() gave for that address, with the functions that are inlined there. */
const struct source_line *lines_add_inlining(struct object *object, uint64_t address,
                                             const struct source_line *found);

/* Whether libdw makes anything of the object's debug sections. */
bool lines_are_readable(struct object *object);

#define LINES_UNREADABLE                                                           \
    "libdw cannot read the debug information (if zstd compressed it, run objcopy " \
    "--decompress-debug-sections)"

/* Whether inlining was asked for that is in a file of -gsplit-dwarf which libdw did not find. */
bool lines_lack_split_file(const struct object *object);

/* As the linker has it, and so mangled; nullptr if it has none. */
const char *lines_function_name(Dwarf_Die *function);

void lines_free(struct lines *lines);

#endif
