/* export --format html: the flame-graph page of one recording. */
#ifndef HOST_HTML_EXPORT_H
#define HOST_HTML_EXPORT_H

#include "host/output/view.h"

extern const struct view html_view;

#endif
