/* DWARF sections from a file that is not ELF, which is all that libdw reads. */
#ifndef HOST_SYMBOLS_SECTIONS_H
#define HOST_SYMBOLS_SECTIONS_H

#include "host/symbols/object.h"

struct loose_sections *loose_sections_new(void);
void loose_sections_free(struct loose_sections *sections);

/* The name and the bytes must outlast `sections`. Add them all before asking for anything. */
void loose_sections_add(struct loose_sections *sections, const char *name, struct bp_bytes bytes);

/* nullptr if they hold none. */
Dwarf *loose_sections_dwarf(struct loose_sections *sections);

/* Appends a struct object_symbol for each function that has code. */
void loose_sections_read_functions(struct loose_sections *sections, GArray *symbols);

#endif
