/* PE files, such as UEFI programs, with a COFF symbol table or with DWARF. */
#ifndef HOST_SYMBOLS_PE_H
#define HOST_SYMBOLS_PE_H

#include "host/symbols/object.h"

extern const struct object_format pe_format;

#endif
