/* Checks a program on the host, where a refusal can be explained. */
#include "host/session/program.h"

#include <gelf.h>
#include <string.h>

#include "host/base/error.h"
#include "host/base/text.h"
#include "host/machine/workloads.h"
#include "kernel/agent/protocol.h"
#include "kernel/os/program_note.h"

#define REBUILD "(build it with bareperf cc)"
#define REBUILD_OR_VM \
    "(build it with bareperf cc; for a kernel, give --vm -- the command that boots it)"

enum {
    BODY_MAX = BP_MESSAGE_MAX - sizeof(struct bp_request)
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* The version of the system calls that a note segment names, or 0. */
static uint32_t abi_version(Elf *elf, const GElf_Phdr *segment)
{
    Elf_Data *data =
        elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_NHDR);
    uint32_t version = 0;
    GElf_Nhdr header;
    size_t name;
    size_t value;

    for (size_t at = 0; data && (at = gelf_getnote(data, at, &header, &name, &value)) != 0;) {
        const char *const bytes = data->d_buf;

        if (header.n_type == PROGRAM_NOTE_TYPE && header.n_namesz == sizeof PROGRAM_NOTE_NAME &&
            memcmp(bytes + name, PROGRAM_NOTE_NAME, header.n_namesz) == 0 &&
            header.n_descsz == sizeof version)
            memcpy(&version, bytes + value, sizeof version);
    }
    return version;
}

/* Gives the size of the file up to the end of its last segment: debug information stays here. */
static bool check_elf(const char *path, char *bytes, size_t size, size_t *needed, GError **error)
{
    elf_version(EV_CURRENT);

    g_autoptr(Elf) elf = elf_memory(bytes, size);
    uint32_t version = 0;
    GElf_Ehdr header;
    GElf_Phdr segment;

    if (!gelf_getehdr(elf, &header))
        return refuse(error, "%s is no ELF file " REBUILD_OR_VM, path);
    if (header.e_machine != EM_X86_64 || gelf_getclass(elf) != ELFCLASS64)
        return refuse(error, "%s is not for x86-64 " REBUILD_OR_VM, path);
    *needed = MIN(size, header.e_phoff + (size_t)header.e_phnum * header.e_phentsize);
    for (int i = 0; i < header.e_phnum; i++) {
        if (!gelf_getphdr(elf, i, &segment) ||
            (segment.p_filesz &&
             (segment.p_offset > size || segment.p_filesz > size - segment.p_offset)))
            return refuse(error, "%s is cut short or damaged " REBUILD, path);
        if (segment.p_filesz)
            *needed = MAX(*needed, segment.p_offset + segment.p_filesz);
        if (segment.p_type == PT_NOTE && version == 0)
            version = abi_version(elf, &segment);
    }
    if (version == 0)
        return refuse(error, "%s is no program for the reference kernel " REBUILD_OR_VM, path);
    if (version != PROGRAM_ABI_VERSION)
        return refuse(error, "%s was built by another release " REBUILD, path);
    return *needed <= UINT32_MAX || refuse(error, "%s has more than 4 GiB to load", path);
}

static bool read_file(struct program *program, GError **error)
{
    if (!g_file_test(program->path, G_FILE_TEST_IS_REGULAR))
        return refuse(error, "%s is no plain file (give a program from bareperf cc)",
                      program->path);

    g_autoptr(GMappedFile) file = g_mapped_file_new(program->path, false, error);
    size_t needed = 0;

    if (!file || !check_elf(program->path, g_mapped_file_get_contents(file),
                            g_mapped_file_get_length(file), &needed, error))
        return false;
    program->file = g_bytes_new(g_mapped_file_get_contents(file), needed);
    return true;
}

/* What someone who is used to perf, or who forgot --vm, may have meant by a host's command. */
static char *advice_for(const char *word, GStrv workloads)
{
    g_autofree char *on_host = strchr(word, '/') ? nullptr : g_find_program_in_path(word);
    struct nearest nearest = {.word = word};

    if (g_str_equal(word, "sleep"))
        return g_strdup("to measure for a while, give --duration SECONDS");
    if (strchr(word, ' '))
        return g_strdup("if that is a program and its arguments, leave out the quotes");
    if (on_host)
        return g_strdup("it is a command of this host; if it starts QEMU, give --vm");
    for (char **name = workloads; *name && !strchr(word, '/'); name++)
        nearest_offer(&nearest, *name);
    if (nearest.best)
        return g_strdup_printf("did you mean %s?", nearest.best);
    return g_strdup("give a program from bareperf cc, or see bareperf list");
}

static bool find_file(struct program *program, const char *word, GError **error)
{
    g_auto(GStrv) workloads = workload_names();

    if (g_strv_contains((const char *const *)workloads, word)) {
        if (g_file_test(word, G_FILE_TEST_IS_REGULAR))
            note("running the built-in workload %s (write ./%s for the file here)", word, word);
        program->path = workload_path(word);
        return true;
    }
    program->path = g_strdup(word);
    if (g_file_test(word, G_FILE_TEST_EXISTS))
        return read_file(program, error);

    g_autofree char *advice = advice_for(word, workloads);

    return refuse(error, "no such file or workload: %s (%s)", word, advice);
}

static void add_argument(struct program *program, const char *text)
{
    g_byte_array_append(program->arguments, (const guint8 *)text, strlen(text) + 1);
}

/* The file comes first, and then argv[0]: with no folder, so that where it lies changes no count.
 */
static bool set_arguments(struct program *program, char **arguments, GError **error)
{
    add_argument(program, program->name);
    add_argument(program, program->name);
    for (; *arguments; arguments++)
        add_argument(program, *arguments);
    return program->arguments->len <= BODY_MAX ||
           refuse(error, "the arguments of %s take more than %d bytes (give it standard input)",
                  program->name, BODY_MAX);
}

struct program *program_open(char **command, const char *name, GError **error)
{
    struct program *program = g_new0(struct program, 1);

    program->arguments = g_byte_array_new();
    if (find_file(program, command[0], error)) {
        program->name = name && program->file ? g_strdup(name) : g_path_get_basename(command[0]);
        if (set_arguments(program, command + 1, error))
            return program;
    }
    program_free(program);
    return nullptr;
}

void program_free(struct program *program)
{
    g_free(program->name);
    g_free(program->path);
    g_bytes_unref(program->file);
    g_byte_array_unref(program->arguments);
    g_free(program);
}
