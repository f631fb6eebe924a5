/* Symbols as text: System.map, the output of nm, and Linux's kallsyms. */
#ifndef HOST_SYMBOLS_LISTING_H
#define HOST_SYMBOLS_LISTING_H

#include "host/symbols/object.h"

extern const struct object_format listing_format;

/*
 * A line is an address, perhaps a size, a letter for the kind, a name, and perhaps a module after a
 * tab. Cuts the name off in place. Fails on any other line, and for a symbol at 0.
 */
bool listing_parse_line(char *line, struct object_symbol *symbol);

#endif
