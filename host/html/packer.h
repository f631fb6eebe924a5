/* Writes numbers as varints, deflated and in base64, as they come. */
#ifndef HOST_HTML_PACKER_H
#define HOST_HTML_PACKER_H

#include "host/output/output.h"

struct packer *packer_new(struct output *output);
void packer_free(struct packer *packer);

void packer_add(struct packer *packer, uint64_t number);

/* Writes what is left. */
void packer_finish(struct packer *packer);

#endif
