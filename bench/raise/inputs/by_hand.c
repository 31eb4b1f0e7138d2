/* The same computations with BLAS called by hand. */
#include <cblas.h>
#include <string.h>

#include "suite.h"

#define ROWS CblasRowMajor
#define AS_IS CblasNoTrans
#define WIDTH(X) (int)(sizeof X[0] / sizeof(double))
#define WHOLE(X) X[0], WIDTH(X)
#define MULTIPLY(Z, X, Y, rows, columns, depth, alpha, beta) \
    cblas_dgemm(ROWS, AS_IS, AS_IS, rows, columns, depth, alpha, WHOLE(X), WHOLE(Y), beta, WHOLE(Z))
#define APPLY(y, trans, X, x, rows, columns, alpha, beta) \
    cblas_dgemv(ROWS, trans, rows, columns, alpha, WHOLE(X), x, 1, beta, y, 1)

GEMM { MULTIPLY(C, A, B, ni, nj, nk, alpha, beta); }

TWO_MM
{
    MULTIPLY(T, A, B, ni, nj, nk, alpha, 0);
    MULTIPLY(D, T, C, ni, nl, nj, 1, beta);
}

THREE_MM
{
    MULTIPLY(E, A, B, ni, nj, nk, 1, 0);
    MULTIPLY(F, C, D, nj, nl, m, 1, 0);
    MULTIPLY(G, E, F, ni, nl, nj, 1, 0);
}

ATAX
{
    APPLY(t, AS_IS, A, x, m, n, 1, 0);
    APPLY(y, CblasTrans, A, t, m, n, 1, 0);
}

BICG
{
    APPLY(s, CblasTrans, A, r, n, m, 1, 0);
    APPLY(q, AS_IS, A, p, n, m, 1, 0);
}

MVT
{
    APPLY(x, AS_IS, A, u, n, n, 1, 1);
    APPLY(y, CblasTrans, A, v, n, n, 1, 1);
}

GEMVER
{
    cblas_dger(ROWS, n, n, 1, a, 1, b, 1, WHOLE(A));
    cblas_dger(ROWS, n, n, 1, c, 1, d, 1, WHOLE(A));
    APPLY(x, CblasTrans, A, y, n, n, beta, 1);
    cblas_daxpy(n, 1, z, 1, x, 1);
    APPLY(w, AS_IS, A, x, n, n, alpha, 1);
}

GESUMMV
{
    APPLY(t, AS_IS, A, x, n, n, 1, 0);
    APPLY(y, AS_IS, B, x, n, n, beta, 0);
    cblas_daxpy(n, alpha, t, 1, y, 1);
}

DOITGEN
{
    static double slab[S140][S160];
    for (int r = 0; r < ni; r++) {
        MULTIPLY(slab, A[r], W, nj, n, n, 1, 0);
        memcpy(A[r], slab, sizeof slab);
    }
    memcpy(sum, slab[nj - 1], sizeof slab[0]);
}

SYRK { cblas_dsyrk(ROWS, CblasLower, AS_IS, n, m, alpha, WHOLE(A), beta, WHOLE(C)); }

SYR2K { cblas_dsyr2k(ROWS, CblasLower, AS_IS, n, m, alpha, WHOLE(A), WHOLE(B), beta, WHOLE(C)); }

SYMM { cblas_dsymm(ROWS, CblasLeft, CblasLower, m, n, alpha, WHOLE(A), WHOLE(B), beta, WHOLE(C)); }

TRMM { cblas_dtrmm(ROWS, CblasLeft, CblasLower, CblasTrans, CblasUnit, m, n, alpha, WHOLE(A), WHOLE(B)); }

static void mirror(int m, double C[][S1200])
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < i; j++)
            C[i][j] = C[j][i];
}

COVARIANCE
{
    int i, j;
    CENTRE(i, j)
    for (i = 0; i < n; i++)
        for (j = 0; j < m; j++)
            X[i][j] -= mean[j];
    cblas_dsyrk(ROWS, CblasUpper, CblasTrans, m, n, 1 / (count - 1), WHOLE(X), 0, WHOLE(C));
    mirror(m, C);
}

CORRELATION
{
    int i, j;
    CENTRE(i, j)
    MEASURE_SPREAD(i, j)
    for (i = 0; i < n; i++)
        for (j = 0; j < m; j++)
            X[i][j] = (X[i][j] - mean[j]) / (sqrt(count) * spread[j]);
    cblas_dsyrk(ROWS, CblasUpper, CblasTrans, m, n, 1, WHOLE(X), 0, WHOLE(C));
    mirror(m, C);
    for (i = 0; i < m; i++)
        C[i][i] = 1;
}

/* The chain in the order that the loops have. */
CHAIN(chain)
{
    double *P = malloc(sizeof *P * a * c), *Q = malloc(sizeof *Q * a * d);
    cblas_dgemm(ROWS, AS_IS, AS_IS, a, c, b, 1, A, b, B, c, 0, P, c);
    cblas_dgemm(ROWS, AS_IS, AS_IS, a, d, c, 1, P, c, C, d, 0, Q, d);
    cblas_dgemm(ROWS, AS_IS, AS_IS, a, e, d, 1, Q, d, D, e, 0, R, e);
    free(P);
    free(Q);
}
