/*
 * The instructions that have run in pages of no image, which the host may put into a recording.
 * Such a page can hold data too, so no other byte of it is ever shared.
 */
#ifndef HOST_VPMU_OUTSIDE_TRAILS_H
#define HOST_VPMU_OUTSIDE_TRAILS_H

#include "host/vpmu/outside/protocol.h"

/* `shared` has room for OUTSIDE_KEPT_MAX, is all zeros, and must outlive the trails. */
struct code_trails *code_trails_new(struct outside_code *shared);
void code_trails_free(struct code_trails *trails);

/*
 * The number of the trail for a page that holds `address`: one whose code the page has, whatever
 * its data, or else a new one. 0 if there is no more room.
 */
uint32_t code_trails_find(struct code_trails *trails, const uint8_t *page, uint64_t address,
                          bool kernel);

/* These bytes of the page that the trail was last found for may be about to run. */
void code_trails_expect(struct code_trails *trails, uint32_t number, const uint8_t *page,
                        size_t start, size_t size);

/* An instruction has run. What lies past the page's end is left out, here and above. */
void code_trails_tread(struct code_trails *trails, uint32_t number, size_t start,
                       const struct vpmu_instruction *instruction);

/* How many bytes have run. */
uint32_t code_trails_length(const struct code_trails *trails, uint32_t number);

#endif
