/* Decodes single instructions with Zydis. */
#include "host/check/jumps.h"

#include "host/base/x86.h"

static bool decode(struct image *image, uint64_t address, ZydisDecodedInstruction *instruction)
{
    if (!image || !image_find_files(image) || !image->code)
        return false;

    const struct bp_bytes bytes = object_bytes_at(image->code, address);
    struct x86_decoded decoded;

    if (!x86_decode(image->code->bits, bytes.data, bytes.size, &decoded))
        return false;
    *instruction = decoded.info;
    return true;
}

/* A tail call comes once the frame is taken down, so a jump before that is a switch's. */
static bool has_frame(const struct place *place)
{
    struct image *image = place->image;
    struct object *const objects[] = {image->code, image->debug};
    enum return_hint hint;
    uint64_t end;

    for (size_t i = 0; i < G_N_ELEMENTS(objects); i++) {
        if (objects[i] && objects[i]->format->return_hint &&
            objects[i]->format->return_hint(objects[i], place->address, &hint, &end))
            return hint != RETURN_IN_WORD0;
    }
    return false;
}

struct jump jump_at(const struct place *place)
{
    const struct symbol *symbol = place->symbol;
    ZydisDecodedInstruction instruction;

    if (!symbol || !decode(place->image, place->address, &instruction))
        return (struct jump){JUMP_NONE};

    const uint64_t next = place->address + instruction.length;
    const uint64_t target = next + instruction.raw.imm[0].value.u;

    switch (instruction.meta.category) {
    case ZYDIS_CATEGORY_UNCOND_BR:
        if (instruction.raw.imm[0].is_relative)
            return (struct jump){JUMP_ALWAYS, target};
        return (struct jump){has_frame(place) ? JUMP_NONE : JUMP_ANYWHERE};
    case ZYDIS_CATEGORY_CALL:
        return (struct jump){JUMP_CALL, next - 1};
    case ZYDIS_CATEGORY_RET:
        return (struct jump){JUMP_NONE};
    case ZYDIS_CATEGORY_COND_BR:
        if (target - symbol->start >= symbol->size)
            return (struct jump){JUMP_PERHAPS, target};
        break;
    default:
        break;
    }
    return (struct jump){next - symbol->start < symbol->size ? JUMP_NONE : JUMP_PERHAPS, next};
}

bool jump_of_call(const struct place *place, uint64_t *target)
{
    const uint64_t next = place->address + 1;
    ZydisDecodedInstruction instruction;

    if (!decode(place->image, next - X86_CALL_LENGTH, &instruction) ||
        instruction.mnemonic != ZYDIS_MNEMONIC_CALL || instruction.length != X86_CALL_LENGTH ||
        !instruction.raw.imm[0].is_relative)
        return false;
    *target = next + instruction.raw.imm[0].value.u;
    return true;
}
