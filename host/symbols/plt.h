/* Names for the stubs that calls into a shared library go through. No symbol table lists them. */
#ifndef HOST_SYMBOLS_PLT_H
#define HOST_SYMBOLS_PLT_H

#include <gelf.h>

#include "host/symbols/object.h"

/* Appends a struct object_symbol "NAME@plt" for each stub. The names go into `strings`. */
void plt_read_symbols(Elf *elf, GStringChunk *strings, GArray *symbols);

#endif
