/* Has the assembler take in the page's files, so that the build needs no other tool for them. */
#include "host/html/assets.h"

#define TEXT(text) ".ascii \"" text "\\n\"\n"
#define EMBED(name) ".incbin \"host/html/page/" name "\"\n"
#define STRING(name, parts) \
    __asm__(".pushsection .rodata\n.global " #name "\n" #name ":\n" parts ".byte 0\n.popsection")

// clang-format off
STRING(page_opening,
       EMBED("head.html")
       TEXT("<style>")
       EMBED("style.css")
       TEXT("</style>")
       EMBED("body.html"));

STRING(page_closing,
       TEXT("<script type=module>")
       EMBED("data.js")
       EMBED("tally.js")
       EMBED("frames.js")
       EMBED("show.js")
       EMBED("view.js")
       EMBED("palette.js")
       EMBED("flame.js")
       EMBED("timeline.js")
       EMBED("table.js")
       EMBED("main.js")
       TEXT("</script>")
       TEXT("</body>")
       TEXT("</html>"));
// clang-format on
