/* The names by which people know C++ and Rust functions. */
#ifndef HOST_OUTSIDE_PLAIN_NAME_H
#define HOST_OUTSIDE_PLAIN_NAME_H

/* Of a method that Rust names as <Type as Trait>::method. */
enum plain_owner {
    PLAIN_TYPE,
    PLAIN_TRAIT,
};

/* A demangled name with no template or generic arguments. Free it. */
char *plain_name(const char *demangled, enum plain_owner owner);

#endif
