/* The fixed text of the page, from the files in host/html/page. */
#ifndef HOST_HTML_ASSETS_H
#define HOST_HTML_ASSETS_H

/* What comes before the data, and after it. */
extern const char page_opening[];
extern const char page_closing[];

#endif
