/* Hot loops that write in different ways: a triangle, rows behind pointers, and a work array. */
#include <stdio.h>
#include <stdlib.h>

#define N 300

static double a[N][N], b[N][N], triangle[N][N], result[N][N];

__attribute__((noinline)) void update_triangle(double beta)
{
    int i, j, k;
    for (i = 0; i < N; i++) {
        for (j = 0; j <= i; j++)
            triangle[i][j] *= beta;
        for (j = 0; j <= i; j++)
            for (k = 0; k < N; k++)
                triangle[i][j] += a[k][i] * a[k][j];
    }
}

__attribute__((noinline)) void multiply_rows(int n, float **x, float **y, float **z)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int k = 0; k < n; k++)
                sum += x[i][k] * y[k][j];
            z[i][j] = sum;
        }
}

__attribute__((noinline)) void multiply_twice(void)
{
    double work[N];
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++) {
            work[j] = 0;
            for (int k = 0; k < N; k++)
                work[j] += a[i][k] * b[k][j];
        }
        for (int j = 0; j < N; j++)
            for (int k = 0; k < N; k++)
                result[i][j] += work[k] * b[k][j];
    }
}

int main(void)
{
    float *numbers = calloc(3 * N * N, sizeof *numbers), *rows[3 * N];
    for (int i = 0; i < 3 * N; i++)
        rows[i] = numbers + i * N;
    for (int i = 0; i < N * N; i++)
        numbers[i] = numbers[N * N + i] = a[i / N][i % N] = b[i % N][i / N] = 1.0 / (1 + i % 13);
    for (int step = 0; step < 3; step++) {
        update_triangle(0.5);
        multiply_rows(N, rows, rows + N, rows + 2 * N);
        multiply_twice();
    }
    printf("%g %g %g\n", triangle[5][2], rows[2 * N + 3][4], result[7][1]);
}
