/* Writes and reads frames and text, for the target and for the host. */
#include "kernel/agent/frame.h"

#include "kernel/counter/crc.h"

/* The CRC-32 of any bytes that end in their own CRC-32, low byte first. */
#define CRC_RESIDUE 0x2144df1c

uint8_t *bp_line_put_text(uint8_t *line, const void *text, size_t size)
{
    const uint8_t *bytes = text;

    for (size_t i = 0; i < size; i++) {
        uint8_t byte = bytes[i];

        if (byte >= BP_LINE_BEGIN && byte <= BP_LINE_ESCAPE) {
            *line++ = BP_LINE_ESCAPE;
            byte ^= BP_LINE_FLIP;
        }
        *line++ = byte;
    }
    return line;
}

uint8_t *bp_line_put_frame(uint8_t *line, const void *body, size_t size)
{
    const uint32_t crc = bp_crc32(0, body, size);

    *line++ = BP_LINE_BEGIN;
    line = bp_line_put_text(line, body, size);
    line = bp_line_put_text(line, &crc, sizeof crc);
    *line++ = BP_LINE_END;
    return line;
}

static enum bp_line_event end_frame(struct bp_frame_reader *reader)
{
    const bool begun = reader->inside;

    reader->inside = false;
    if (!begun || reader->size <= BP_FRAME_CRC_SIZE ||
        bp_crc32(0, reader->body, reader->size) != CRC_RESIDUE)
        return BP_LINE_NOISE;
    reader->size -= BP_FRAME_CRC_SIZE;
    return BP_LINE_FRAME;
}

enum bp_line_event bp_line_take(struct bp_frame_reader *reader, uint8_t *byte)
{
    const bool escaped = reader->escaped;

    reader->escaped = *byte == BP_LINE_ESCAPE;
    if (reader->escaped)
        return BP_LINE_NOTHING;
    if (*byte == BP_LINE_END)
        return end_frame(reader);
    if (*byte == BP_LINE_BEGIN) {
        reader->inside = true;
        reader->size = 0;
        return BP_LINE_NOTHING;
    }
    if (escaped)
        *byte ^= BP_LINE_FLIP;
    if (!reader->inside)
        return BP_LINE_TEXT;
    /* A frame that lost its end must not swallow all the text that follows. */
    if (reader->size == sizeof reader->body) {
        reader->inside = false;
        return BP_LINE_NOISE;
    }
    reader->body[reader->size++] = *byte;
    return BP_LINE_NOTHING;
}
