/*
 * patterns [NAME=sort] [PASSES=8]: ways of using memory, for Linux and the reference kernel alike.
 * All the data is in one aligned array and no pass calls a library, so a pass makes the same
 * accesses, to the same cache sets, on both.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORDS = 1 << 21, /* 8 MiB */
    SIDE = 600,      /* well over 1 MiB a matrix: near that, the kernel's own lines would show */
    ROWS = 30,       /* of the product that a pass works out */
    GRID = 1000,
};

static alignas(4096) uint32_t words[WORDS];

static uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 32;
}

static void quicksort(uint32_t *first, uint32_t *last)
{
    while (first < last) {
        const uint32_t pivot = first[(last - first) / 2];
        uint32_t *low = first;
        uint32_t *high = last;

        while (low <= high) {
            while (*low < pivot)
                low++;
            while (*high > pivot)
                high--;
            if (low <= high) {
                const uint32_t moved = *low;

                *low++ = *high;
                *high-- = moved;
            }
        }
        quicksort(first, high);
        first = low;
    }
}

static uint32_t sort(uint64_t random)
{
    for (size_t i = 1; i <= WORDS / 2; i++)
        words[i] = next_random(&random);
    quicksort(words + 1, words + WORDS / 2);
    return words[WORDS / 4];
}

static uint32_t multiply(uint64_t seed)
{
    uint32_t (*const a)[SIDE] = (void *)words;
    uint32_t (*const b)[SIDE] = (void *)(words + WORDS / 3);
    uint32_t (*const product)[SIDE] = (void *)(words + WORDS / 3 * 2);

    for (size_t i = 0; i < ROWS; i++) {
        for (size_t j = 0; j < SIDE; j++) {
            uint32_t sum = seed;

            for (size_t k = 0; k < SIDE; k++)
                sum += a[i][k] * b[k][j];
            product[i][j] = sum;
        }
    }
    return product[1][1];
}

static uint32_t stencil(uint64_t seed)
{
    uint32_t (*const from)[GRID] = (void *)(words + seed % 2 * WORDS / 2);
    uint32_t (*const to)[GRID] = (void *)(words + (seed + 1) % 2 * WORDS / 2);

    for (size_t i = 1; i + 1 < GRID; i++) {
        for (size_t j = 1; j + 1 < GRID; j++)
            to[i][j] = (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]) / 4 + 1;
    }
    return to[GRID / 2][GRID / 2];
}

static uint32_t hash(uint64_t random)
{
    for (size_t i = 0; i < WORDS; i++)
        words[next_random(&random) % WORDS]++;
    return words[0];
}

static uint32_t search(uint64_t random)
{
    uint32_t found = 0;

    for (uint32_t i = 0; i < WORDS; i++)
        words[i] = 2 * i;
    for (size_t i = 0; i < WORDS / 16; i++) {
        const uint32_t key = next_random(&random) % (2 * WORDS);
        size_t at = 0;

        for (size_t step = WORDS / 2; step > 0; step /= 2)
            at += words[at + step] <= key ? step : 0;
        found += words[at] == key;
    }
    return found;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        uint32_t (*pass)(uint64_t seed);
    } patterns[] = {
        {"sort", sort}, {"multiply", multiply}, {"stencil", stencil},
        {"hash", hash}, {"search", search},
    };
    const char *name = argc > 1 ? argv[1] : "sort";
    const unsigned long passes = argc > 2 ? strtoul(argv[2], nullptr, 10) : 8;

    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
        uint32_t result = 0;

        if (strcmp(name, patterns[i].name) != 0)
            continue;
        for (unsigned long pass = 0; pass < passes; pass++)
            result += patterns[i].pass(pass);
        printf("%lu\n", (unsigned long)result);
        return EXIT_SUCCESS;
    }
    fprintf(stderr, "there is no pattern '%s'\n", name);
    return EXIT_FAILURE;
}
