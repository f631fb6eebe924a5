/*
 * chase [KIB=4096] [STEPS=5000000]: follows pointers around one random cycle through KIB KiB of
 * the array `nodes`, at most 256 MiB. A step in `chase` is three instructions, the first of them
 * the only load. Each node has a cache line of its own and is met once a lap, so every load misses
 * a cache much smaller than the set, and after the first lap none misses one that holds it.
 */
#include "workload.h"

enum {
    CACHE_LINE = 64,
    MAX_NODES = (256 << 20) / CACHE_LINE
};

static struct node {
    alignas(CACHE_LINE) struct node *next;
} nodes[MAX_NODES];

/* Puts each node behind a random earlier one, which keeps them all in one cycle. */
PROFILED void link_nodes(uint64_t count)
{
    uint64_t random = 1;

    nodes[0].next = &nodes[0];
    for (uint64_t i = 1; i < count; i++) {
        struct node *before;

        random = random * 6364136223846793005U + 1442695040888963407U;
        before = &nodes[(random >> 32) % i];
        nodes[i].next = before->next;
        before->next = &nodes[i];
    }
}

PROFILED void chase(struct node *node, uint64_t steps)
{
    __asm__ volatile("1: mov (%0), %0\n\t"
                     "dec %1\n\t"
                     "jnz 1b"
                     : "+r"(node), "+r"(steps)
                     :
                     : "cc", "memory");
}

int main(int argc, char **argv)
{
    uint64_t kib = size_argument(argc, argv, 1, 4096);

    require(kib <= sizeof nodes / 1024, "fitting KIB into 256 MiB");
    link_nodes(kib * 1024 / CACHE_LINE);
    chase(nodes, size_argument(argc, argv, 2, 5 * MILLION));
    return 0;
}
