/* Holds each file that is written against every other. */
#include "host/check/claims.h"

#include "host/base/error.h"
#include "host/base/paths.h"
#include "host/output/guard.h"
#include "host/session/inputs.h"

static bool check_against(const struct claim *claims, const struct claim *other, GError **error)
{
    for (const struct claim *claim = claims; other->path && claim->role; claim++) {
        if (claim != other && claim->written && claim->path &&
            output_can_be_destroyed(claim->path) && path_is_same(claim->path, other->path))
            return refuse(error, "%s %s would overwrite %s (give it a file of its own)",
                          claim->role, claim->path, other->role);
    }
    return true;
}

bool claims_check(const struct claim *claims, GError **error)
{
    for (const struct claim *other = claims; other->role; other++) {
        if (!check_against(claims, other, error))
            return false;
    }
    return true;
}

bool claims_check_benchmark(const struct claim *claims, const struct benchmark *benchmark,
                            GError **error)
{
    for (const struct claim *claim = claims; claim->role; claim++) {
        if (claim->written && !measure_spares_inputs_in(benchmark->folder, benchmark->options.input,
                                                        &benchmark->options.measure,
                                                        benchmark->command, claim->path, error))
            return false;
    }
    return true;
}
