/* The log link: the blocks that a target with no agent has printed, in a saved console log. */
#ifndef HOST_LINK_LOG_H
#define HOST_LINK_LOG_H

#include "host/link/link.h"

extern const struct link_type log_link;

#endif
