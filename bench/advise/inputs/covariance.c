/* Centres a table of observations and forms its covariance, for several tables. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void observe(int rows, int columns, double *table, unsigned *seed)
{
    for (int i = 0; i < rows * columns; i++)
        table[i] = sqrt(-2 * log((rand_r(seed) + 1.0) / RAND_MAX / 1.001));
}

__attribute__((noinline)) void covariance(int rows, int columns, const double *table, double *result)
{
    for (int i = 0; i < columns; i++)
        for (int j = 0; j < columns; j++) {
            double sum = 0;
            for (int k = 0; k < rows; k++)
                sum += table[k * columns + i] * table[k * columns + j];
            result[i * columns + j] = sum / (rows - 1);
        }
}

int main(int count, char **words)
{
    int rows = atoi(words[1]), columns = atoi(words[count - 1]);
    double *table = malloc(sizeof *table * rows * columns);
    double *result = malloc(sizeof *result * columns * columns);
    unsigned seed = 1;
    for (int step = 0; step < 12; step++) {
        observe(rows, columns, table, &seed);
        covariance(rows, columns, table, result);
        printf("%.9f\n", result[columns + 2]);
    }
}
