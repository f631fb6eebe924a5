/* What rows can be told apart by. */
#ifndef HOST_ANALYSIS_KEYS_H
#define HOST_ANALYSIS_KEYS_H

#include "host/stream/stream.h"

enum key {
    KEY_COMM,
    KEY_PID,
    KEY_TID,
    KEY_CPU,
    KEY_MODE,
    KEY_IMAGE,
    KEY_SYMBOL,
    KEY_ADDRESS,
    KEY_LINE,
    KEY_FILE,
    KEYS
};

struct key_list {
    uint32_t count;
    enum key keys[KEYS];
};

/* In both of these, a field that no key asks for is 0. They are compared as bytes. */
struct task_values {
    const char *comm;
    uint32_t pid;
    uint32_t tid;
    uint64_t cpu;
};

struct code_values {
    const struct image *image;
    const struct symbol *symbol;
    const char *inlined; /* the function inlined into that symbol */
    const char *line;
    const char *file;
    uint64_t address; /* also where there is no symbol */
    uint32_t kernel;
    uint32_t halted; /* the CPU was idle: it has no other values */
};

struct key_values {
    const struct task_values *task;
    const struct code_values *code;
};

#define KEYS_USUAL "comm,image,symbol"

/* Parses "comm,dso,symbol", with perf's names and short forms. "+cpu" adds to KEYS_USUAL. */
bool key_list_parse(struct key_list *list, const char *text, GError **error);
bool key_list_has(const struct key_list *list, enum key key);

const char *key_name(enum key key);
const char *key_title(enum key key);

/* A row's cell under a key, as "[k] schedule". It may be made in `scratch`. */
const char *key_cell(enum key key, const struct key_values *values, GString *scratch);

/* A copy of the same. */
char *key_text(enum key key, const struct key_values *values);

/* The function's name; "[idle]"; or "[unknown]". */
const char *code_name(const struct code_values *code);

/* Appends the same for a table: an address in place of "[unknown]", and marked if inlined. */
void code_append_name(GString *text, const struct code_values *code);

/* "user", "kernel" or "idle". */
const char *code_mode(const struct code_values *code);

/* Orders that depend on names and numbers alone, so that equal weights always sort alike. */
int task_values_compare(const struct task_values *a, const struct task_values *b);
int code_values_compare(const struct code_values *a, const struct code_values *b);

#endif
