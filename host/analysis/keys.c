/* The sort keys: their names, and their values as text. */
#include "host/analysis/keys.h"

#include <inttypes.h>
#include <string.h>

#include "host/base/error.h"
#include "host/base/sorted.h"
#include "host/base/text.h"
#include "host/stream/json.h"

static const struct {
    const char *names[4]; /* the first is ours, and the one that JSON has */
    const char *title;
} keys[KEYS] = {
    [KEY_COMM] = {{"comm", "task", "command"}, "Command"},
    [KEY_PID] = {{"pid", "process", "tgid"}, "Pid:Command"},
    [KEY_TID] = {{"tid", "thread"}, "Tid:Command"},
    [KEY_CPU] = {{"cpu"}, "CPU"},
    [KEY_MODE] = {{"mode"}, "Mode"},
    [KEY_IMAGE] = {{"image", "dso"}, "Image"},
    [KEY_SYMBOL] = {{"symbol", "sym", "function"}, "Symbol"},
    [KEY_ADDRESS] = {{"address", "addr", "symoff"}, "Address"},
    [KEY_LINE] = {{"srcline", "line"}, "Source:Line"},
    [KEY_FILE] = {{"srcfile", "file"}, "Source File"},
};

static bool find_key(const char *word, enum key *found, GError **error)
{
    g_autoptr(GString) all = g_string_new(NULL);
    struct nearest nearest = {.word = word};

    for (enum key key = 0; key < KEYS; key++) {
        if (g_strv_contains(keys[key].names, word)) {
            *found = key;
            return true;
        }
        nearest_offer(&nearest, keys[key].names[0]);
        g_string_append_printf(all, "%s%s", key ? ", " : "", keys[key].names[0]);
    }
    if (nearest.best && word[0] != '\0')
        return refuse(error, "unknown sort key '%s' (did you mean %s?)", word, nearest.best);
    return refuse(error, "unknown sort key '%s' (choose from %s)", word, all->str);
}

bool key_list_parse(struct key_list *list, const char *text, GError **error)
{
    g_auto(GStrv) words = g_strsplit(text[0] != '\0' ? text : " ", ",", -1);

    list->count = 0;
    for (char **word = words; *word; word++) {
        enum key key;

        if (!find_key(g_strstrip(*word), &key, error))
            return false;
        if (!key_list_has(list, key))
            list->keys[list->count++] = key;
    }
    return true;
}

bool key_list_has(const struct key_list *list, enum key key)
{
    for (uint32_t i = 0; i < list->count; i++) {
        if (list->keys[i] == key)
            return true;
    }
    return false;
}

const char *key_name(enum key key)
{
    return keys[key].names[0];
}

const char *key_title(enum key key)
{
    return keys[key].title;
}

const char *code_name(const struct code_values *code)
{
    if (code->inlined)
        return code->inlined;
    if (code->symbol)
        return symbol_name(code->symbol);
    return code->halted ? "[idle]" : "[unknown]";
}

char *code_text(const struct code_values *code)
{
    if (!code->symbol && !code->halted)
        return g_strdup_printf("0x%016" PRIx64, code->address);
    return g_strconcat(code_name(code), code->inlined ? " (inlined)" : "", NULL);
}

static const char *image_name(const struct code_values *code)
{
    if (code->image)
        return code->image->name;
    return code->halted ? "[idle]" : "[unknown]";
}

static const char *mode_name(const struct code_values *code)
{
    if (code->halted)
        return "idle";
    return code->kernel ? "kernel" : "user";
}

static char *address_text(const struct code_values *code)
{
    if (!code->symbol)
        return code_text(code);
    return g_strdup_printf("%s+0x%" PRIx64, symbol_name(code->symbol),
                           code->address - code->symbol->start);
}

static char *symbol_text(const struct code_values *code)
{
    g_autofree char *name = code_text(code);

    return g_strconcat(code->kernel || code->halted ? "[k] " : "[.] ", name, NULL);
}

char *key_text(enum key key, const struct key_values *values)
{
    const struct task_values *task = &values->task;
    const struct code_values *code = &values->code;

    switch (key) {
    case KEY_COMM:
        return g_strdup(task->comm);
    case KEY_PID:
    case KEY_TID:
        return g_strdup_printf("%d:%s", (int32_t)(key == KEY_PID ? task->pid : task->tid),
                               task->comm);
    case KEY_CPU:
        return g_strdup_printf("%03d", (int32_t)task->cpu);
    case KEY_MODE:
        return g_strdup(mode_name(code));
    case KEY_IMAGE:
        return g_strdup(image_name(code));
    case KEY_SYMBOL:
        return symbol_text(code);
    case KEY_ADDRESS:
        return address_text(code);
    case KEY_LINE:
        return code->line ? g_strdup(code->line) : code_text(code);
    default:
        return code->file ? text_printable(code->file, -1) : g_strdup("??");
    }
}

void key_to_json(enum key key, const struct key_values *values, json_object *object)
{
    const struct task_values *task = &values->task;
    const struct code_values *code = &values->code;

    if (key == KEY_PID || key == KEY_TID) {
        json_put_number(object, key_name(key), key == KEY_PID ? task->pid : task->tid);
        json_put_text(object, key_name(KEY_COMM), task->comm);
    } else if (key == KEY_CPU && task->cpu == RECORD_NO_CPU) {
        json_put_text(object, key_name(key), NULL);
    } else if (key == KEY_CPU) {
        json_put_number(object, key_name(key), task->cpu);
    } else if (key == KEY_SYMBOL || key == KEY_ADDRESS) {
        json_put_text(object, key_name(KEY_SYMBOL), code_name(code));
        json_put_text(object, key_name(KEY_MODE), mode_name(code));
        if (code->inlined)
            json_put_text(object, "inlined_in", symbol_name(code->symbol));
        if (key == KEY_ADDRESS || (!code->symbol && !code->halted))
            json_put_hex(object, key_name(KEY_ADDRESS), code->address);
    } else {
        g_autofree char *text = key_text(key, values);

        json_put_text(object, key_name(key), text);
    }
}

int key_values_compare(const struct key_values *a, const struct key_values *b)
{
    const int orders[] = {
        g_strcmp0(a->task.comm, b->task.comm),
        compare_numbers(a->task.pid, b->task.pid),
        compare_numbers(a->task.tid, b->task.tid),
        compare_numbers(a->task.cpu, b->task.cpu),
        strcmp(image_name(&a->code), image_name(&b->code)),
        strcmp(code_name(&a->code), code_name(&b->code)),
        g_strcmp0(a->code.line, b->code.line),
        g_strcmp0(a->code.file, b->code.file),
        compare_numbers(a->code.address, b->code.address),
        compare_numbers(a->code.kernel, b->code.kernel),
    };

    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++) {
        if (orders[i] != 0)
            return orders[i];
    }
    return 0;
}
