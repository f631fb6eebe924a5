/*
 * Code that ran, and was no image's. A recording keeps the instructions that have run in the pages
 * that its samples need, so an image that is given later can be matched against them.
 */
#ifndef HOST_MATCH_KEPT_H
#define HOST_MATCH_KEPT_H

#include "host/stream/record.h"
#include "host/symbols/images.h"

struct kept_code *kept_code_new(void);
void kept_code_free(struct kept_code *code);

/* Takes over the file in which the plugin writes its array of struct outside_code. */
void kept_code_follow(struct kept_code *code, int file);

/* The number of the page that a map stands for; 0 if it is an ordinary map. */
uint32_t kept_code_number(const struct mmap_record *map);

/* A chunk with what has newly run in a page, until the next call; empty if that is nothing. */
struct bp_bytes kept_code_export(struct kept_code *code, uint32_t number);
bool kept_code_import(struct kept_code *code, struct bp_bytes content);

/* From now on pages are matched against the files that `images` was offered. It must last. */
void kept_code_offer(struct kept_code *code, struct images *images);

/* Makes the map of a kept page that of the image which has its code. Fails if none has. */
bool kept_code_place(struct kept_code *code, struct mmap_record *map);

/* Names each of those files that is not what ran. */
void kept_code_warn(struct kept_code *code);

#endif
