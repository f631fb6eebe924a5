/* The sort keys: their names, and their values as text. */
#include "host/analysis/keys.h"

#include <inttypes.h>
#include <string.h>

#include "host/base/error.h"
#include "host/base/sorted.h"
#include "host/base/text.h"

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
    g_autoptr(GString) all = g_string_new(nullptr);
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
    g_autofree char *whole =
        text[0] == '+' ? g_strconcat(KEYS_USUAL ",", text + 1, nullptr) : g_strdup(text);
    g_auto(GStrv) words = g_strsplit(whole[0] != '\0' ? whole : " ", ",", -1);

    list->count = 0;
    for (char **word = words; *word; word++) {
        enum key key;

        /* perf's name for the order that rows always have. */
        if (strcmp(g_strstrip(*word), "overhead") == 0)
            continue;
        if (!find_key(*word, &key, error))
            return false;
        if (!key_list_has(list, key))
            list->keys[list->count++] = key;
    }
    return list->count != 0 || key_list_parse(list, KEYS_USUAL, error);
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

void code_append_name(GString *text, const struct code_values *code)
{
    if (!code->symbol && !code->halted)
        g_string_append_printf(text, "0x%016" PRIx64, code->address);
    else
        g_string_append(text, code_name(code));
    if (code->inlined)
        g_string_append(text, " (inlined)");
}

static const char *image_name(const struct code_values *code)
{
    if (code->image)
        return code->image->name;
    return code->halted ? "[idle]" : "[unknown]";
}

const char *code_mode(const struct code_values *code)
{
    if (code->halted)
        return "idle";
    return code->kernel ? "kernel" : "user";
}

static void append_address(GString *text, const struct code_values *code)
{
    if (code->symbol)
        g_string_append_printf(text, "%s+0x%" PRIx64, symbol_name(code->symbol),
                               code->address - code->symbol->start);
    else
        code_append_name(text, code);
}

static void append_file(GString *text, const struct code_values *code)
{
    g_autofree char *file = text_printable(code->file ? code->file : "??", -1);

    g_string_append(text, file);
}

const char *key_cell(enum key key, const struct key_values *values, GString *scratch)
{
    const struct task_values *task = values->task;
    const struct code_values *code = values->code;

    g_string_truncate(scratch, 0);
    switch (key) {
    case KEY_COMM:
        return task->comm;
    case KEY_PID:
    case KEY_TID:
        g_string_printf(scratch, "%d:%s", (int32_t)(key == KEY_PID ? task->pid : task->tid),
                        task->comm);
        break;
    case KEY_CPU:
        g_string_printf(scratch, "%03d", (int32_t)task->cpu);
        break;
    case KEY_MODE:
        return code_mode(code);
    case KEY_IMAGE:
        return image_name(code);
    case KEY_SYMBOL:
        code_append_name(g_string_append(scratch, code->kernel || code->halted ? "[k] " : "[.] "),
                         code);
        break;
    case KEY_ADDRESS:
        append_address(scratch, code);
        break;
    case KEY_LINE:
        if (code->line)
            return code->line;
        code_append_name(scratch, code);
        break;
    default:
        append_file(scratch, code);
    }
    return scratch->str;
}

char *key_text(enum key key, const struct key_values *values)
{
    g_autoptr(GString) scratch = g_string_new(nullptr);

    return g_strdup(key_cell(key, values, scratch));
}

int task_values_compare(const struct task_values *a, const struct task_values *b)
{
    int order = g_strcmp0(a->comm, b->comm);

    order = order ?: compare_numbers(a->pid, b->pid);
    order = order ?: compare_numbers(a->tid, b->tid);
    return order ?: compare_numbers(a->cpu, b->cpu);
}

int code_values_compare(const struct code_values *a, const struct code_values *b)
{
    int order = strcmp(image_name(a), image_name(b));

    order = order ?: strcmp(code_name(a), code_name(b));
    order = order ?: g_strcmp0(a->line, b->line);
    order = order ?: g_strcmp0(a->file, b->file);
    order = order ?: compare_numbers(a->address, b->address);
    return order ?: compare_numbers(a->kernel, b->kernel);
}
