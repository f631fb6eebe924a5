/* syscalls [COUNT=100000]: calls getpid(), which always enters the kernel, COUNT times. */
#include "workload.h"

PROFILED void call_kernel(uint64_t count)
{
    while (count-- > 0)
        getpid();
}

int main(int argc, char **argv)
{
    call_kernel(size_argument(argc, argv, 1, 100000));
    return 0;
}
