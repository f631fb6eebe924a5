/* A kernel has few images, so they are a plain list. */
#include "host/perfdata/modules.h"

#include <gelf.h>

constexpr uint64_t FAR = UINT64_C(1) << 40;

/* Leaves `part` alone unless the file is ELF, and has a .text section. */
static void find_text_section(struct object *object, struct segment *part)
{
    const struct bp_bytes bytes = object->format->contents(object);
    Elf *const elf = elf_memory((char *)bytes.data, bytes.size);
    size_t names = 0;

    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;

        if (gelf_getshdr(section, &header) &&
            !g_strcmp0(elf_strptr(elf, names, header.sh_name), ".text"))
            *part = (struct segment){header.sh_addr, header.sh_size, header.sh_offset};
    }
    elf_end(elf);
}

const struct perfdata_module *perfdata_module_find(const GArray *modules, const struct image *image)
{
    for (guint i = 0; i < modules->len; i++) {
        if (g_array_index(modules, struct perfdata_module, i).image == image)
            return &g_array_index(modules, struct perfdata_module, i);
    }
    return nullptr;
}

const struct perfdata_module *perfdata_module_add(GArray *modules, const struct image *image,
                                                  struct segment segment, uint64_t bias)
{
    struct perfdata_module module = {image, segment};

    find_text_section(image->code, &module.text);
    module.bias = perfdata_modules_avoid(modules, module.text.address + bias, module.text.size) -
                  module.text.address;
    g_array_append_val(modules, module);
    return &g_array_index(modules, struct perfdata_module, modules->len - 1);
}

static bool is_taken(const GArray *modules, uint64_t start, uint64_t size)
{
    for (guint i = 0; i < modules->len; i++) {
        const struct perfdata_module *module = &g_array_index(modules, struct perfdata_module, i);
        const uint64_t other = module->text.address + module->bias;

        if (start - other < module->text.size || other - start < size)
            return true;
    }
    return false;
}

uint64_t perfdata_modules_avoid(const GArray *modules, uint64_t start, uint64_t size)
{
    for (guint tries = 0; tries < modules->len && is_taken(modules, start, size); tries++)
        start -= FAR;
    return start;
}
