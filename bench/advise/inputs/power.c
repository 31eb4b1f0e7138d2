/* The power method on a transposed matrix, which walks down its columns. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void apply(int n, const double *matrix, const double *x, double *y)
{
    for (int j = 0; j < n; j++) {
        y[j] = 0;
        for (int i = 0; i < n; i++)
            y[j] += matrix[i * n + j] * x[i];
    }
}

int main(int count, char **words)
{
    int n = atoi(words[count - 1]);
    double *matrix = malloc(sizeof *matrix * n * n), *x = malloc(sizeof *x * 2 * n), *y = x + n;
    for (int i = 0; i < n * n; i++)
        matrix[i] = 1.0 / (1 + i % 97);
    for (int i = 0; i < n; i++)
        x[i] = 1;
    double largest = 0;
    for (int step = 0; step < 150; step++) {
        apply(n, matrix, x, y);
        largest = 0;
        for (int i = 0; i < n; i++)
            largest = fmax(largest, fabs(y[i]));
        for (int i = 0; i < n; i++)
            x[i] = y[i] / largest;
    }
    printf("%.9f\n", largest);
}
