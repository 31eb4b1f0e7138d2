/* Times one kernel from each of several shared libraries, in turn and on the same memory.
 * Usage: driver FUNCTION SECONDS LIBRARY...
 * Prints for each library its best time, and its largest error against the first. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "suite.h"

enum { ARRAYS = 9, LENGTH = 1750000 / SCALE, MAX_LIBRARIES = 8, MAX_ROUNDS = 30 };

static double start[ARRAYS][LENGTH], data[ARRAYS][LENGTH], reference[ARRAYS][LENGTH];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

/* Relative to the largest element of each array. */
static double largest_error(void)
{
    double worst = 0;
    for (int array = 0; array < ARRAYS; array++) {
        double error = 0, size = 0;
        for (int at = 0; at < LENGTH; at++) {
            double difference = fabs(data[array][at] - reference[array][at]);
            error = difference <= error ? error : isnan(difference) ? INFINITY : difference;
            size = fabs(reference[array][at]) > size ? fabs(reference[array][at]) : size;
        }
        worst = fmax(worst, error / size);
    }
    return worst;
}

int main(int count, char **words)
{
    int libraries = count - 3;
    if (libraries < 1 || libraries > MAX_LIBRARIES)
        return 2;
    double best[MAX_LIBRARIES], spent[MAX_LIBRARIES] = {0}, errors[MAX_LIBRARIES];
    /* The first array may be three times as long as the others. */
    void *arrays[] = {data[0], data[3], data[4], data[5], data[6], data[7], data[8]}, *vectors[8];
    for (int at = 0; at < 8; at++)
        vectors[at] = data[3] + at * S2100;
    unsigned state = 1;
    for (int at = 0; at < ARRAYS * LENGTH; at++)
        start[at / LENGTH][at % LENGTH] = ((state = state * 1103515245 + 12345) >> 16) / 65536.0 - 0.5;
    for (int round = 0; round < MAX_ROUNDS; round++) {
        for (int at = 0; at < libraries; at++) {
            if (round > 0 && spent[at] > atof(words[2]))
                continue;
            void *library = dlopen(words[3 + at], RTLD_LAZY);
            void (*function)(void **, void **) = library ? dlsym(library, words[1]) : NULL;
            if (!function)
                return fprintf(stderr, "%s\n", dlerror()), 1;
            /* Later rounds go on from the last one's results, which changes none of the work. */
            if (round == 0)
                memcpy(data, start, sizeof data);
            double begin = now();
            function(arrays, vectors);
            double seconds = now() - begin;
            spent[at] += seconds;
            best[at] = round == 0 || seconds < best[at] ? seconds : best[at];
            if (round == 0 && at == 0)
                memcpy(reference, data, sizeof data);
            if (round == 0)
                errors[at] = at ? largest_error() : 0;
        }
    }
    for (int at = 0; at < libraries; at++)
        printf("%.9f %g\n", best[at], errors[at]);
    return 0;
}
