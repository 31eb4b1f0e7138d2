/* Above each function: its transformations with gcc -O2, or "left:" and words of a reason. */
#include <assert.h>
#include <math.h>
#include <stddef.h>

typedef double real;
#define MIN(a, b) ((a) < (b) ? (a) : (b))


struct body { double x, y, z; };
struct grid { int n; float *in, *out; };

/* hoisting simd */
void shortest_paths(int n, int d[][1000])
{
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                d[i][j] = MIN(d[i][j], d[i][k] + d[k][j]);
}

/* interchange simd versioning */
void columns(size_t n, size_t m, int *a, const int *b)
{
    for (size_t j = 0; j < m; j++) {
        // down a column
        for (size_t i = 0; i < n; i++) {
            a[i * m + j] += b[i * m + j]; // kept
        }
    }
}

/* distribution interchange simd tiling */
void column_means(int n, real (*restrict a)[2000], real *restrict mean)
{
    for (int j = 0; j < n; j++) {
        real sum = 0;
        for (int i = 0; i < n; i++)
            sum += a[i][j];
        mean[j] = sum / n;
    }
}

/* interchange tiling */
void transpose(int n, double (*restrict to)[2000], double (*restrict from)[2000])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            to[i][j] = from[j][i];
}

/* accumulator simd_reduction versioning */
void row_pointers(int n, real **a, const real *x, real *y)
{
    for (int i = 0; i < n; i++)
    {
        for (int j = 0; j < n; j++)
        {
            y[i] += fabs(a[i][j] - x[j]);
        }
    }
}

/* simd_reduction */
float largest(int n, const float *a)
{
    float best = -INFINITY;
    for (int i = 0; i < n; i++)
        if (a[i] > best)
            best = a[i];
    return best;
}

/* hoisting simd */
void decay(int n, double rate, double *restrict a)
{
    for (int i = 0; i < n; i++)
        a[i] *= exp(-rate);
}

/* simd versioning */
void members(struct grid *g)
{
    for (int i = 1; i < g->n - 1; i++)
        g->out[i] = g->in[i - 1] + 2 * g->in[i] + g->in[i + 1];
}

/* simd_reduction */
double potential(int n, const double *x, const double *y)
{
    double sum = 0, r;
    for (int j = 0; j < n; j++) {
        r = x[j] * x[j] + y[j] * y[j];
        sum += 1 / sqrt(r);
    }
    return sum;
}

/* fusion */
void recurrences(int n, double *restrict a, double *restrict b)
{
    for (int i = 1; i < n; i++)
        a[i] = a[i - 1] * 0.5 + b[i];
    for (int i = 1; i < n; i++)
        b[i] = b[i - 1] * 0.4 + 1;
}

/* distribution simd */
void mixed(int n, int *restrict count, float *restrict a, const float *restrict b)
{
    for (int i = 1; i < n; i++) {
        a[i] = a[i] / b[i] + b[i] / (a[i] + 1) + 3 / (b[i] + 2);
        count[i] += count[i - 1];
    }
}

/* left: another order of its loops could change the results */
void skewed(int n, double a[][2000])
{
    for (int j = 1; j < n; j++)
        for (int i = 0; i < n - 1; i++)
            a[i][j] = a[i + 1][j - 1] + 1;
}

/* left: must run in order */
double compensated(int n, const double *a)
{
    double sum = 0, lost = 0;
    for (int i = 0; i < n; i++) {
        double term = a[i] - lost, next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    return sum;
}

/* left: i may be used after its loop */
int counts_on(int n, float *restrict a)
{
    int i;
    for (i = 0; i < n; i++)
        a[i] *= 2;
    return i;
}

/* left: volatile */
void device(int n, volatile float *a)
{
    for (int i = 0; i < n; i++)
        a[i] *= 2;
}

/* left: too few iterations */
void three(struct body *b, const double *w)
{
    for (int i = 0; i < 3; i++)
        b->x += w[i];
}

/* left: __LINE__ */
void numbered(int n, int *restrict a)
{
    for (int i = 0; i < n; i++)
        a[i] += __LINE__;
}

/* left: a pragma already says */
void hinted(int n, float *restrict a)
{
#pragma GCC unroll 4
    for (int i = 0; i < n; i++)
        a[i] *= 2;
}

/* left: shares its bytes */
void punned(int n, union { float f; int i; } *restrict u)
{
    for (int i = 1; i < n; i++)
        u[i].f = u[i - 1].i;
}

#ifdef CHECK_LINES
_Static_assert(__LINE__ == 183, "lines keep their numbers");
#endif
