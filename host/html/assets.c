#include "host/html/assets.h"

const char page_head[] = {
#embed "page/head.html" suffix(, 0)
};

const char page_style[] = {
#embed "page/style.css" suffix(, 0)
};

const char page_body[] = {
#embed "page/body.html" suffix(, 0)
};

const char page_script[] = {
#embed "page/data.js" suffix(, )
#embed "page/tally.js" suffix(, )
#embed "page/frames.js" suffix(, )
#embed "page/show.js" suffix(, )
#embed "page/view.js" suffix(, )
#embed "page/palette.js" suffix(, )
#embed "page/flame.js" suffix(, )
#embed "page/timeline.js" suffix(, )
#embed "page/table.js" suffix(, )
#embed "page/main.js" suffix(, 0)
};
