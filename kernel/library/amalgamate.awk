# Joins the library's sources into one header and one C file, each project header once.
#
#   awk -f amalgamate.awk -v folder=OUT HEADER SOURCE[:SWITCH]...
#
# A source with a switch is compiled only if that macro is not 0.

function copy(path, condition, out,    line, lines, count, i, status, parts) {
    while ((status = (getline line < path)) > 0)
        lines[++count] = line
    if (status < 0) {
        print "amalgamate: cannot read " path > "/dev/stderr"
        exit 1
    }
    close(path)

    # A source's headers go before its switch, since a later source may need them too.
    if (condition != "") {
        for (i = 1; i <= count; i++)
            include(lines[i], out)
    }
    print "\n/* ==== " path " ==== */" > out
    if (condition != "")
        print "#if " condition > out
    for (i = 1; i <= count; i++) {
        if (!include(lines[i], out))
            print lines[i] > out
    }
    if (condition != "")
        print "#endif" > out
}

# Returns whether the line includes a header of the project.
function include(line, out,    parts) {
    if (line !~ /^#include "/)
        return 0
    split(line, parts, "\"")
    if (!(parts[2] in copied)) {
        copied[parts[2]] = 1
        copy(parts[2], "", out)
    }
    return 1
}

function begin(out,    line) {
    print "/*\n * Generated from bareperf's sources. Change those, and not this file.\n *" > out
    while ((getline line < "LICENSE") > 0)
        print " *" (line == "" ? "" : " " line) > out
    close("LICENSE")
    print " */" > out
}

BEGIN {
    header = folder "/bareperf.h"
    source = folder "/bareperf.c"
    begin(header)
    copy(ARGV[1], "", header)
    begin(source)
    print "#include \"bareperf.h\"" > source
    print "\n/* The headers below have helpers that only some builds use. */" > source
    print "#pragma GCC diagnostic ignored \"-Wunused-function\"" > source
    for (n = 2; n < ARGC; n++) {
        split(ARGV[n], argument, ":")
        copy(argument[1], argument[2], source)
    }
}
