/* Text on the screen that the loader has set up: a framebuffer, or VGA's text mode. */
#include "boards/pc/pc.h"

enum {
    GLYPH_WIDTH = 8,
    GLYPH_LEFT = 1 << (GLYPH_WIDTH - 1),
    VGA_CELL_SIZE = 2,
    VGA_GREY_ON_BLACK = 0x07,
};

static const struct screen *screen;
static unsigned columns, rows; /* 0 with no screen */
static unsigned column, row;

/* All bits set is white and none is black, however a pixel's colours are laid out. */
static void draw_glyph(const uint8_t *glyph, unsigned x, unsigned y)
{
    for (unsigned line = 0; line < FONT_HEIGHT; line++) {
        volatile uint8_t *pixels = physical_to_virtual(
            screen->address + (uint64_t)(y * FONT_HEIGHT + line) * screen->pitch +
            x * GLYPH_WIDTH * screen->pixel_size);

        for (unsigned byte = 0; byte < GLYPH_WIDTH * screen->pixel_size; byte++)
            pixels[byte] = glyph[line] & GLYPH_LEFT >> byte / screen->pixel_size ? UINT8_MAX : 0;
    }
}

static void draw(uint8_t character, unsigned x, unsigned y)
{
    if (!screen->is_text) {
        draw_glyph(screen->font[character], x, y);
        return;
    }

    volatile uint8_t *cell = physical_to_virtual(screen->address + y * screen->pitch);

    cell[x * VGA_CELL_SIZE] = character;
    cell[x * VGA_CELL_SIZE + 1] = VGA_GREY_ON_BLACK;
}

/* Video memory is too slow to read for scrolling, so a full screen goes on at its top. */
static void start_line(void)
{
    column = 0;
    row = (row + 1) % rows;
    for (unsigned x = 0; x < columns; x++)
        draw(' ', x, row);
}

void screen_init(const struct screen *found)
{
    const uint64_t size = (uint64_t)found->height * found->pitch;

    if (found->address == 0 || found->address + size > BOOT_MAPPED_BYTES ||
        !(found->is_text || found->has_font))
        return;
    screen = found;
    columns = screen->width / (screen->is_text ? 1 : GLYPH_WIDTH);
    rows = screen->height / (screen->is_text ? 1 : FONT_HEIGHT);
}

void board_screen_write(const char *text, size_t size)
{
    for (size_t i = 0; i < size && rows != 0; i++) {
        const uint8_t character = (uint8_t)text[i];

        if (character == '\n' || column >= columns)
            start_line();
        if (character != '\n')
            draw(character < FONT_GLYPHS ? character : '?', column++, row);
    }
}
