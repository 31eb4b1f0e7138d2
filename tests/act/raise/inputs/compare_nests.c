/* Runs each nest of cases.h as it was and as it was transformed, and prints the names of those that differ.
 * The trials have empty loops, rows that overlap, arrays that overlap, and NaNs. */
#include <stdio.h>
#include <string.h>

#include "nests.h"

enum { AREA = WIDTH * WIDTH + 16, AREAS = 8, TRIALS = 14 };

/* Fortran gives MIN and MAX no defined result for a NaN, and gfortran's changes with -O and with
 * inlining. So the originals call this for them, and a trial that gets there with one has no answer. */
static int is_undefined;

T watched_extreme(T x, T y, int sign)
{
    is_undefined |= x != x || y != y;
    return (x > y) == (sign > 0) ? x : y;
}

/* Fortran's module defines these as common symbols. */
T G[WIDTH][WIDTH], scale;

static struct state {
    T pool[AREAS * AREA], results[4], global[WIDTH * WIDTH], scale, gain;
} starts[TRIALS], now, expected;

static const struct trial {
    int n, m, ld;
    int a, b, c, A, B, data, points, rows; /* where each starts in the pool; -1 for G */
} trials[TRIALS] = {
#define APART 0, AREA, 2 * AREA, 3 * AREA, 4 * AREA, 5 * AREA, 6 * AREA, 7 * AREA
    {19, 13, 24, APART}, {10, 20, 22, APART}, {0, 5, 24, APART}, {6, 0, 24, APART}, {2, 2, 4, APART}, {1, 9, 12, APART},
    {12, 12, 5, APART}, {9, 9, 0, APART}, {12, 12, 14, APART},
    {11, 9, 24, 0, 0, 0, 0, 0, 0, 0, 0},
    {9, 11, 24, 0, 1, 2, 25, 3, 48, 5, 7},
    {10, 10, 24, 250, 9, 241, 216, 10, 0, 232, 20},
    {10, 10, 12, 10, 0, 19, AREA, AREA + 239, 28, 3 * AREA, 37},
    {11, 11, 24, -1, AREA, 2 * AREA, -1, 4 * AREA, -1, 6 * AREA, 7 * AREA},
};
enum { WITH_NANS = 8, TRIALS_APART = 9 }; /* Fortran lets only pointers and targets overlap. */

static struct box box;
static T *rows[WIDTH];
static int order[WIDTH];

static T *at(int offset)
{
    return offset < 0 ? G[0] : now.pool + offset;
}

static void begin(int number)
{
    now = starts[number];
    is_undefined = 0;
    memcpy(G, now.global, sizeof G);
    scale = 2;
    box = (struct box){trials[number].m, 3, at(trials[number].data)};
    for (int row = 0; row < WIDTH; row++) {
        rows[row] = at(trials[number].rows) + row % (number % 2 ? 5 : WIDTH) * WIDTH;
        order[row] = row * 7 % 10;
    }
}

static void end(void)
{
    memcpy(now.global, G, sizeof G);
    now.scale = scale;
    now.gain = box.gain;
}

/* No value is negative, so no sum cancels and a relative error means something. */
static int differs(int reorders)
{
    const T *got = (const T *)&now, *wanted = (const T *)&expected;
    double tolerance = !reorders ? 0 : sizeof(T) == 4 ? 1e-3 : 1e-10;
    if (!memcmp(&now, &expected, sizeof now))
        return 0;
    for (size_t i = 0; i < sizeof now / sizeof(T); i++)
        if (got[i] != wanted[i] && !(got[i] != got[i] && wanted[i] != wanted[i]) &&
            !(fabs((double)got[i] - wanted[i]) <= tolerance * wanted[i]))
            return 1;
    return 0;
}

#define COMPARER(name, size)                                                                                     \
    static int name(void (*old)(PARAMETERS(size)), void (*new)(PARAMETERS(size)), int reorders, int overlaps)    \
    {                                                                                                            \
        for (int turn = 0; turn < 2 * (overlaps ? TRIALS : TRIALS_APART); turn++) {                              \
            const struct trial *t = &trials[turn / 2];                                                           \
            begin(turn / 2);                                                                                     \
            (turn % 2 ? new : old)(t->n, t->m, t->ld, at(t->a), at(t->b), at(t->c), (void *)at(t->A),            \
                                   (void *)at(t->B), &box, (void *)at(t->points), rows, order, now.results);     \
            end();                                                                                               \
            if (turn % 2 && differs(reorders))                                                                   \
                return 1;                                                                                        \
            turn += turn % 2 == 0 && is_undefined;                                                               \
            expected = now;                                                                                      \
        }                                                                                                        \
        return 0;                                                                                                \
    }
COMPARER(differs_int, int)
COMPARER(differs_long, long)
COMPARER(differs_size_t, size_t)
COMPARER(differs_unsigned, unsigned)

int main(void)
{
    unsigned state = 1;
    for (int number = 0; number < TRIALS; number++)
        for (size_t i = 0; i < sizeof now / sizeof(T); i++) {
            unsigned value = ((state = state * 1103515245 + 12345) >> 16) % 64;
            ((T *)&starts[number])[i] = number == WITH_NANS && (T)0.5 && value < 3 ? (T)nan("") : (T)(value % 8);
        }
#define CASE(number, size, reorders, overlaps)                                                                   \
    void f##number(PARAMETERS(size)), g##number(PARAMETERS(size));                                               \
    if (differs_##size(g##number, f##number, reorders, overlaps))                                                \
        puts("f" #number);
#include "cases.h"
    return 0;
}
