/* Finds the function that a user means by a name. */
#ifndef HOST_OUTSIDE_LOOKUP_H
#define HOST_OUTSIDE_LOOKUP_H

#include "host/match/snippets.h"
#include "host/symbols/images.h"

/*
 * `word` is a symbol, the plain name of a C++ or Rust function with as much of its path as it
 * needs, or 0xADDRESS as linked; and may start with IMAGE and a colon. Returns a struct lead for
 * each of the compiler's copies of the function, or refuses it for `option`.
 */
GArray *lookup_function(const GArray *given, const char *option, const char *word, GError **error);

#endif
