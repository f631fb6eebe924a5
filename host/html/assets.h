/* The fixed text of the page, from the files in host/html/page. */
#ifndef HOST_HTML_ASSETS_H
#define HOST_HTML_ASSETS_H

extern const char page_head[];
extern const char page_style[];
extern const char page_body[];
/* The scripts share one scope, and each uses those before it. */
extern const char page_script[];

#endif
