/*
 * Pages of code that ran, and were no image's. A recording keeps those that its samples need, so an
 * image that is given later is matched just as it would have been at the time.
 */
#ifndef HOST_MATCH_KEPT_H
#define HOST_MATCH_KEPT_H

#include "host/stream/record.h"
#include "host/symbols/images.h"

struct kept_code *kept_code_new(void);
void kept_code_free(struct kept_code *code);

/* `page` holds `address`, at which code ran. Returns its number, from 1; or 0 with no more room. */
uint32_t kept_code_add(struct kept_code *code, const uint8_t *page, uint64_t address, bool kernel);

/* The number of the page that a map stands for; 0 if it is an ordinary map. */
uint32_t kept_code_number(const struct mmap_record *map);

/* A page as a recording holds it. Empty if there is none, or it has been asked for before. */
struct bp_bytes kept_code_export(struct kept_code *code, uint32_t number);
bool kept_code_import(struct kept_code *code, struct bp_bytes content);

/* From now on pages are matched against the files that `images` was offered. It must last. */
void kept_code_offer(struct kept_code *code, struct images *images);

/* Makes the map of a kept page that of the image which has its code. Fails if none has. */
bool kept_code_place(struct kept_code *code, struct mmap_record *map);

/* Names each of those files that is not what ran. */
void kept_code_warn(struct kept_code *code);

#endif
