/*
 * Frames and console text on one line of bytes. A frame is BP_LINE_BEGIN, a body, its CRC-32 and
 * BP_LINE_END; all else is text. The three marks are escaped in both, so neither can pose as the
 * other. UTF-8 has none of them, so a terminal shows ordinary text as it is.
 *
 * This layer is the same in every version of the protocol.
 */
#ifndef BP_FRAME_H
#define BP_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    BP_LINE_BEGIN = 0xf5,
    BP_LINE_END = 0xf6,
    BP_LINE_ESCAPE = 0xf7, /* the next byte is a mark, with BP_LINE_FLIP inverted */
    BP_LINE_FLIP = 0x20,
};

enum {
    BP_FRAME_BODY_MAX = 152,
    BP_FRAME_CRC_SIZE = 4,
    BP_FRAME_MAX = 2 + 2 * (BP_FRAME_BODY_MAX + BP_FRAME_CRC_SIZE), /* bytes on the line */
};

/* Starts as zeros. */
struct bp_frame_reader {
    uint8_t body[BP_FRAME_BODY_MAX + BP_FRAME_CRC_SIZE];
    uint16_t size;
    bool inside;
    bool escaped;
};

enum bp_line_event {
    BP_LINE_NOTHING,
    BP_LINE_TEXT,  /* the byte, as it is now, is text */
    BP_LINE_FRAME, /* the reader holds a body that passed its check, until the next byte */
    BP_LINE_NOISE, /* a frame was damaged; if it lost its start, it has been given out as text */
};

/* Both return the end of what they wrote: at most 2 * size bytes, and at most BP_FRAME_MAX. */
uint8_t *bp_line_put_text(uint8_t *line, const void *text, size_t size);
uint8_t *bp_line_put_frame(uint8_t *line, const void *body, size_t size);

/* Takes the next byte from the line. Whatever came before, the next whole frame is found. */
enum bp_line_event bp_line_take(struct bp_frame_reader *reader, uint8_t *byte);

#endif
