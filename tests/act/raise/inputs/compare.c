/* Runs each case as written and as raised, on the same data, and compares all of memory. The data are
 * small integers, so sums are exact in any order. cases.h lists the cases. Prints one line a case:
 * its name, how many calls reached BLAS, and the first trial that differs. */
#include <fenv.h>
#include <stdio.h>
#include <string.h>

#include "case.h"

enum { SLOT = 6000, MARGIN = 500, OUTPUTS = 8, EXACT_ROUNDS = 20, MOST_ROUNDS = 400 };

typedef void kernel(PARAMETERS);
#define CASE(name) kernel original_##name, name;
#include "cases.h"
#undef CASE

typedef struct memory {
    double wide[4 * SLOT];
    float narrow[3 * SLOT];
    double out[OUTPUTS];
} memory;

typedef struct trial {
    const char *name;
    int m, n, p;
    double alpha, beta;
    int slots[4]; /* in which A, B, C and D start; F, G and H follow the first three */
    int shift;    /* of C within its slot */
    int poisoned; /* a slot with NaN and infinities in it, or -1 */
} trial;

static const trial trials[] = {
    {"plain", 5, 7, 6, 2, 3, {0, 1, 2, 3}, 0, -1},
    {"other shape", 7, 4, 3, -1, 0.5, {3, 2, 1, 0}, 0, -1},
    {"square", 6, 6, 6, 0.5, 1, {0, 1, 2, 3}, 0, -1},
    {"ones", 1, 1, 1, 2, 3, {0, 1, 2, 3}, 0, -1},
    {"one row", 1, 5, 2, 2, 3, {0, 1, 2, 3}, 0, -1},
    {"one column", 4, 1, 3, 2, 3, {0, 1, 2, 3}, 0, -1},
    {"twos", 2, 2, 2, 2, 3, {0, 1, 2, 3}, 0, -1},
    {"no rows", 0, 3, 4, 2, 3, {0, 1, 2, 3}, 0, -1},
    {"no columns", 3, 0, 4, 2, 3, {0, 1, 2, 3}, 0, -1},
    {"empty sum", 3, 4, 0, 2, 3, {0, 1, 2, 3}, 0, -1},
    {"negative", 3, 4, -2, 2, 3, {0, 1, 2, 3}, 0, -1},
    {"C is A", 3, 3, 3, 1, 1, {0, 1, 0, 3}, 0, -1},
    {"C overlaps B", 3, 2, 3, 1, 1, {0, 1, 1, 3}, 2, -1},
    {"D is B", 3, 3, 2, 1, 1, {0, 1, 2, 1}, 0, -1},
    {"A is B", 4, 4, 4, 1, 2, {0, 0, 2, 3}, 0, -1},
    {"beta 0 over NaN", 4, 5, 3, 2, 0, {0, 1, 2, 3}, 0, 2},
    {"alpha 0 over NaN", 4, 5, 3, 0, 2, {0, 1, 2, 3}, 0, 0},
    {"NaN in A", 5, 5, 4, 1, 2, {0, 1, 2, 3}, 0, 0},
    {"NaN in B", 5, 5, 4, 1, 2, {0, 1, 2, 3}, 0, 1},
};

long blas_calls;
static memory usual, expected, actual;

/* For Fortran. */
void count_call_(void)
{
    blas_calls++;
}

/* With `one_in`, only so few numbers are not zero, and those are 1 or -1. */
static void fill(memory *data, unsigned state, unsigned one_in)
{
    for (int at = 0; at < 4 * SLOT; at++) {
        state = state * 1103515245 + 12345;
        int thin = one_in && (state >> 16) % one_in == 0 ? (state >> 30 & 2) - 1 : 0;
        data->wide[at] = one_in ? thin : (int)(state >> 16) % 7 - 3;
        data->narrow[at % (3 * SLOT)] = one_in ? thin : (int)(state >> 20) % 5 - 2;
    }
}

static void run(kernel *function, const trial *t, const memory *start, memory *data)
{
    double *wide[4];
    float *narrow[4];
    *data = *start;
    for (int at = 0; at < 4; at++) {
        int shift = MARGIN + (at == 2 ? t->shift : 0);
        wide[at] = data->wide + t->slots[at] * SLOT + shift;
        narrow[at] = data->narrow + t->slots[at] % 3 * SLOT + shift;
    }
    for (int at = 1; t->poisoned >= 0 && at < 40; at += 11)
        narrow[t->poisoned][at] = wide[t->poisoned][at] = NAN;
    function(t->m, t->n, t->p, t->alpha, t->beta, wide[0], wide[1], wide[2], wide[3], narrow[0],
             narrow[1], narrow[2], data->out);
}

static int differs(double a, double b, double tolerance)
{
    return a != b && !(isnan(a) && isnan(b)) && !(fabs(a - b) <= tolerance * (1 + fabs(a)));
}

/* Returns whether either had to round anything. */
static int run_both(kernel *original, kernel *raised, const trial *t, const memory *start)
{
    feclearexcept(FE_INEXACT);
    run(original, t, start, &expected);
    run(raised, t, start, &actual);
    return fetestexcept(FE_INEXACT) != 0;
}

static int same(int is_rounded)
{
    if (memcmp(&expected, &actual, sizeof actual) == 0)
        return 1;
    int wrong = 0;
    for (int at = 0; at < 4 * SLOT; at++)
        wrong |= differs(expected.wide[at], actual.wide[at], is_rounded * 1e-12);
    for (int at = 0; at < 3 * SLOT; at++)
        wrong |= differs(expected.narrow[at], actual.narrow[at], is_rounded * 1e-5);
    for (int at = 0; at < OUTPUTS; at++)
        wrong |= differs(expected.out[at], actual.out[at], is_rounded * 1e-12);
    return !wrong;
}

/* Results that feed on themselves grow until they are rounded, and then no tolerance bounds what the
 * order of a sum does to them. Such a trial is repeated on ever thinner data, and must give equal
 * results on the first sets with which nothing is rounded. */
static int agree(kernel *original, kernel *raised, const trial *t)
{
    static memory thin;
    int is_rounded = run_both(original, raised, t, &usual);
    if (same(is_rounded))
        return 1;
    for (int round = 0, exact = 0; is_rounded && round < MOST_ROUNDS; round++) {
        fill(&thin, round, 1 + round / EXACT_ROUNDS);
        if (run_both(original, raised, t, &thin))
            continue;
        if (!same(0))
            return 0;
        if (++exact == EXACT_ROUNDS)
            return 1;
    }
    return 0;
}

static void compare(const char *name, kernel *original, kernel *raised)
{
    const char *failure = "";
    blas_calls = 0;
    printf("%s\t", name);
    fflush(stdout);
    for (size_t at = 0; at < sizeof trials / sizeof *trials && !*failure; at++) {
        /* A negative size is a huge one to an unsigned counter. */
        if (trials[at].p < 0 && strstr(name, "unsigned"))
            continue;
        /* Fortran forbids its callers to pass the same memory twice. */
        if (strstr(name, "unaliased") && (strstr(trials[at].name, " is ") || trials[at].shift))
            continue;
        failure = agree(original, raised, &trials[at]) ? "" : trials[at].name;
    }
    printf("%ld\t%s\n", blas_calls, failure);
}

int main(void)
{
    fill(&usual, 12345, 0);
#define CASE(name) compare(#name, original_##name, name);
#include "cases.h"
    return 0;
}
