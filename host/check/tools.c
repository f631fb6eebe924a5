/* Asks files and programs for their versions. */
#include "host/check/tools.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "host/check/figures.h"
#include "host/machine/options.h"

enum {
    COMPILERS_MAX = 8,
    COMPILER_NAME_MAX = 200,
};

static void add_comments(GTree *names, const Elf_Data *data)
{
    const char *const bytes = data->d_buf;

    for (size_t at = 0, size; at < data->d_size && g_tree_nnodes(names) < COMPILERS_MAX;
         at += size + 1) {
        size = strnlen(bytes + at, data->d_size - at);
        if (size > 0)
            g_tree_replace(names, g_strndup(bytes + at, MIN(size, COMPILER_NAME_MAX)), nullptr);
    }
}

static void add_compilers(GTree *names, Elf *elf)
{
    size_t titles;
    GElf_Shdr header;

    if (elf_getshdrstrndx(elf, &titles) != 0)
        return;
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            g_strcmp0(elf_strptr(elf, titles, header.sh_name), ".comment") != 0)
            continue;

        const Elf_Data *data = elf_getdata(section, nullptr);

        if (data && data->d_buf)
            add_comments(names, data);
    }
}

static gboolean append_name(void *name, void *, void *text)
{
    g_string_append_printf(text, "%s%s", ((GString *)text)->len ? "; " : "", (char *)name);
    return false;
}

char *tools_compilers(const GPtrArray *files)
{
    g_autoptr(GTree) names = text_tree_new(g_free, nullptr);
    GString *text = g_string_new(nullptr);

    elf_version(EV_CURRENT);
    for (guint i = 0; i < files->len; i++) {
        const int file = open(files->pdata[i], O_RDONLY | O_CLOEXEC);

        if (file < 0)
            continue;

        Elf *elf = elf_begin(file, ELF_C_READ, nullptr);

        add_compilers(names, elf);
        elf_end(elf);
        close(file);
    }
    g_tree_foreach(names, append_name, text);
    return g_string_free(text, text->len == 0);
}

char *tools_qemu_version(const char *qemu)
{
    static const char lead[] = " version ";
    const char *command[] = {qemu ? qemu : MACHINE_DEFAULT_QEMU, "-version", nullptr};
    g_autofree char *text = nullptr;

    g_spawn_sync(nullptr, (char **)command, nullptr,
                 G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, nullptr, nullptr, &text, nullptr,
                 nullptr, nullptr);

    const char *const found = text ? strstr(text, lead) : nullptr;

    return found ? g_strndup(found + strlen(lead), strcspn(found + strlen(lead), " \n")) : nullptr;
}
