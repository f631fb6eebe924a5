/* A file with symbols in it. Each kind of file is one struct object_format. */
#ifndef HOST_SYMBOLS_OBJECT_H
#define HOST_SYMBOLS_OBJECT_H

#include <elfutils/libdw.h>
#include <glib.h>

#include "kernel/counter/buffer.h"

struct build_id {
    uint32_t size;
    uint8_t bytes[BP_BUILD_ID_MAX];
};

struct segment {
    uint64_t address;
    uint64_t size; /* in memory */
    uint64_t offset;
    uint64_t file_size;
};

struct object_symbol {
    uint64_t start;
    uint64_t size;    /* 0 for a label: it then reaches to the next symbol, or to `limit` */
    uint64_t limit;   /* the end of its section */
    const char *name; /* lasts as long as the object */
    uint8_t rank;     /* of several at one address, the highest is kept */
    bool data;
    bool untyped; /* among code, but perhaps a variable */
};

/* Where the return address is, at some instruction. */
enum return_hint {
    RETURN_IN_FRAME, /* the frame-pointer walk finds it, or nothing does */
    RETURN_IN_WORD0,
    RETURN_IN_WORD1,
};

/* A line of source. In inlined code, `outer` is the line that it was inlined at. */
struct source_line {
    const char *function; /* that was inlined; nullptr in the outermost, which is the symbol's */
    const char *path;     /* of the source file, byte for byte; nullptr if unknown */
    const char *text;     /* printable: "file.c:12", or "??:0" */
    uint32_t line;
    const struct source_line *outer;
};

struct object {
    const struct object_format *format;
    void *state; /* the format's */
    char *path;
    struct build_id build_id; /* may be empty */
    GArray *segments;         /* struct segment */
    unsigned bits;            /* 32 or 64 */
    uint64_t entry;
    bool fixed; /* not position-independent */
    bool has_code;
    bool has_names; /* a full symbol table, not just the exported ones */
    bool has_lines;
    const char *debug_link; /* the name of its separate debug file, or nullptr */
    uint32_t debug_link_checksum;
    GArray *symbols;     /* private: see object_symbols() */
    struct lines *lines; /* private: see lines.h */
};

/* `return_hint` may be nullptr; so may `contents` with no code, and `dwarf` with no lines. */
struct object_format {
    /* Fills in the object if `file` is of this kind. The descriptor is closed afterwards. */
    bool (*open)(struct object *object, int file);
    void (*close)(struct object *object);
    /* Appends struct object_symbol, in any order. */
    void (*read_symbols)(struct object *object, GArray *symbols);
    /* The hint at `address`, and where it stops holding. Fails if the file does not say. */
    bool (*return_hint)(struct object *object, uint64_t address, enum return_hint *hint,
                        uint64_t *end);
    struct bp_bytes (*contents)(struct object *object);
    Dwarf *(*dwarf)(struct object *object);
};

extern const struct object_format elf_format;

struct object *object_open(const char *path, GError **error);
struct object *object_open_as(const char *path, const struct object_format *format, GError **error);
void object_close(struct object *object);

/*
 * An object maps its file. This gives one in its place that has a copy, and takes the size from
 * `allowance`. If the file is larger, or cannot be copied, it gives `object` back.
 */
struct object *object_detach(struct object *object, uint64_t *allowance);

/* Its struct object_symbol, by rising address. All have a size, and none overlap. */
const GArray *object_symbols(struct object *object);
const struct object_symbol *object_symbol_at(struct object *object, uint64_t address);

/* The file's bytes from `address` to the end of that segment; empty if it has none. */
struct bp_bytes object_bytes_at(struct object *object, uint64_t address);

/* Its build id or, with none, a checksum of what it loads; with no code, of all of it. */
struct build_id object_identity(struct object *object);

/* The CRC-32 of the whole file. */
uint32_t object_checksum(struct object *object);

struct build_id build_id_of(struct bp_bytes bytes);
bool build_id_equal(const struct build_id *a, const struct build_id *b);
char *build_id_text(const struct build_id *id);

/* A printable copy of a symbol's name, demangled if it is C++ or Rust. */
char *demangle(const char *name);

#endif
