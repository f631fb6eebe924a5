/* top on a terminal. */
#ifndef HOST_TOP_SCREEN_H
#define HOST_TOP_SCREEN_H

#include "host/top/dashboard.h"

/*
 * Takes the terminal over; nullptr if standard output is none, or cannot be drawn on. What else is
 * printed to it meanwhile is kept, and shown by screen_close().
 */
struct screen *screen_open(struct dashboard *dashboard, struct dashboard_choice *choice,
                           uint32_t event_count);

/* Leaves the terminal as it was found. */
void screen_close(struct screen *screen);

void screen_draw(struct screen *screen);

/* Acts on the keys and resizes that are waiting. Returns false once the user has quit. */
bool screen_serve_keys(struct screen *screen);

#endif
