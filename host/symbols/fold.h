/* A function's name as it stays from one build to the next. */
#ifndef HOST_SYMBOLS_FOLD_H
#define HOST_SYMBOLS_FOLD_H

/*
 * A copy of a demangled name without Rust's hashes, and without the suffixes that compilers give
 * to the parts and copies of a function. Free it with g_free().
 */
char *fold_function_name(const char *name);

#endif
