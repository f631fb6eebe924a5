/* What one run of a benchmark counted, and what those counts depend on. */
#ifndef HOST_CHECK_FIGURES_H
#define HOST_CHECK_FIGURES_H

#include <glib.h>
#include <stdint.h>

/* Ends the name of a function of the reference kernel, to set it apart from the program's. */
#define KERNEL_FUNCTION " [kernel]"

enum figure_kind {
    FIGURE_TOTAL,
    FIGURE_REGION,
    FIGURE_FUNCTION,
    FIGURE_KINDS
};

extern const char *const figure_kind_names[FIGURE_KINDS];

struct figure_key {
    enum figure_kind kind;
    const char *event;
    const char *name; /* printable; "" for a total */
};

struct counted {
    struct figure_key key;
    uint64_t count; /* a function's includes what it calls */
    uint64_t own;   /* of a function: in its own code */
    bool modelled;  /* of a total */
};

struct figures {
    GTree *settings; /* from name to value, both printable */
    GTree *counts;   /* struct counted, by kind, event and name, byte by byte */
    GStringChunk *texts;
};

struct figures *figures_new(void);
void figures_free(struct figures *figures);

/* Keeps a printable copy. An empty or nullptr value is no setting. */
void figures_set(struct figures *figures, const char *name, const char *value);

/* "" if there is none. */
const char *figures_setting(const struct figures *figures, const char *name);

/* The same for a setting that each event or function may have: "KIND NAME". */
void figures_set_for(struct figures *figures, const char *kind, const char *name,
                     const char *value);
const char *figures_setting_for(const struct figures *figures, const char *kind, const char *name);

/* Finds it, or adds it at zero. */
struct counted *figures_add(struct figures *figures, struct figure_key key);
const struct counted *figures_find(const struct figures *figures, struct figure_key key);

/* The struct counted of a kind, in order: those of one event, or of all for nullptr. */
GPtrArray *figures_list(const struct figures *figures, enum figure_kind kind, const char *event);

/* A tree of texts in the order of their bytes, whatever the locale. */
GTree *text_tree_new(GDestroyNotify free_key, GDestroyNotify free_value);

typedef struct figures Figures;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Figures, figures_free)

#endif
