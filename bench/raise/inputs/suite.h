/* The macros with which benchmark suites wrap their kernels, and their signatures. */
#include <math.h>
#include <stdlib.h>

#ifndef SCALE
#define SCALE 1 /* divides every size, for trial runs */
#endif
#ifndef UNALIASED
#define UNALIASED /* restrict for the compilers that raise is compared with, which need it */
#endif
#define PADDING 0
#define ELEMENT double
#define CONSTANT(x) x
#define ROOT(x) sqrt(x)
#define DIMENSION(constant, variable) constant
#define BOUND(constant, variable) variable
#define VECTOR(name, A, a) name[UNALIASED DIMENSION(A, a) + PADDING]
#define MATRIX(name, A, B, a, b) name[UNALIASED DIMENSION(A, a) + PADDING][DIMENSION(B, b) + PADDING]
#define CUBE(name, A, B, C, a, b, c) \
    name[UNALIASED DIMENSION(A, a) + PADDING][DIMENSION(B, b) + PADDING][DIMENSION(C, c) + PADDING]

/* PolyBench's large sizes. */
#define S140 (140 / SCALE)
#define S150 (150 / SCALE)
#define S160 (160 / SCALE)
#define S800 (800 / SCALE)
#define S900 (900 / SCALE)
#define S1000 (1000 / SCALE)
#define S1100 (1100 / SCALE)
#define S1200 (1200 / SCALE)
#define S1300 (1300 / SCALE)
#define S1400 (1400 / SCALE)
#define S1900 (1900 / SCALE)
#define S2000 (2000 / SCALE)
#define S2100 (2100 / SCALE)

#define LOOP_I BOUND(NI, ni)
#define LOOP_J BOUND(NJ, nj)
#define LOOP_K BOUND(NK, nk)
#define LOOP_L BOUND(NL, nl)
#define LOOP_M BOUND(M, m)
#define LOOP_N BOUND(N, n)

#define GEMM void gemm(int ni, int nj, int nk, ELEMENT alpha, ELEMENT beta, ELEMENT MATRIX(C, S1000, S1100, ni, nj), \
    ELEMENT MATRIX(A, S1000, S1200, ni, nk), ELEMENT MATRIX(B, S1200, S1100, nk, nj))
#define TWO_MM void two_mm(int ni, int nj, int nk, int nl, ELEMENT alpha, ELEMENT beta, ELEMENT MATRIX(T, S800, S900, ni, nj), \
    ELEMENT MATRIX(A, S800, S1100, ni, nk), ELEMENT MATRIX(B, S1100, S900, nk, nj), ELEMENT MATRIX(C, S900, S1200, nj, nl), \
    ELEMENT MATRIX(D, S800, S1200, ni, nl))
#define THREE_MM void three_mm(int ni, int nj, int nk, int nl, int m, ELEMENT MATRIX(E, S800, S900, ni, nj), \
    ELEMENT MATRIX(A, S800, S1000, ni, nk), ELEMENT MATRIX(B, S1000, S900, nk, nj), ELEMENT MATRIX(F, S900, S1100, nj, nl), \
    ELEMENT MATRIX(C, S900, S1200, nj, m), ELEMENT MATRIX(D, S1200, S1100, m, nl), ELEMENT MATRIX(G, S800, S1100, ni, nl))
#define ATAX void atax(int m, int n, ELEMENT MATRIX(A, S1900, S2100, m, n), ELEMENT VECTOR(x, S2100, n), \
    ELEMENT VECTOR(y, S2100, n), ELEMENT VECTOR(t, S1900, m))
#define BICG void bicg(int m, int n, ELEMENT MATRIX(A, S2100, S1900, n, m), ELEMENT VECTOR(s, S1900, m), \
    ELEMENT VECTOR(q, S2100, n), ELEMENT VECTOR(p, S1900, m), ELEMENT VECTOR(r, S2100, n))
#define MVT void mvt(int n, ELEMENT VECTOR(x, S2000, n), ELEMENT VECTOR(y, S2000, n), ELEMENT VECTOR(u, S2000, n), \
    ELEMENT VECTOR(v, S2000, n), ELEMENT MATRIX(A, S2000, S2000, n, n))
#define GEMVER void gemver(int n, ELEMENT alpha, ELEMENT beta, ELEMENT MATRIX(A, S2000, S2000, n, n), ELEMENT *UNALIASED a, \
    ELEMENT *UNALIASED b, ELEMENT *UNALIASED c, ELEMENT *UNALIASED d, ELEMENT *UNALIASED w, ELEMENT *UNALIASED x, ELEMENT *UNALIASED y, ELEMENT *UNALIASED z)
#define GESUMMV void gesummv(int n, ELEMENT alpha, ELEMENT beta, ELEMENT MATRIX(A, S1300, S1300, n, n), \
    ELEMENT MATRIX(B, S1300, S1300, n, n), ELEMENT VECTOR(t, S1300, n), ELEMENT VECTOR(x, S1300, n), ELEMENT VECTOR(y, S1300, n))
#define DOITGEN void doitgen(int ni, int nj, int n, ELEMENT CUBE(A, S150, S140, S160, ni, nj, n), \
    ELEMENT MATRIX(W, S160, S160, n, n), ELEMENT VECTOR(sum, S160, n))
#define SYRK void syrk(int n, int m, ELEMENT alpha, ELEMENT beta, ELEMENT MATRIX(C, S1200, S1200, n, n), \
    ELEMENT MATRIX(A, S1200, S1000, n, m))
#define SYR2K void syr2k(int n, int m, ELEMENT alpha, ELEMENT beta, ELEMENT MATRIX(C, S1200, S1200, n, n), \
    ELEMENT MATRIX(A, S1200, S1000, n, m), ELEMENT MATRIX(B, S1200, S1000, n, m))
#define SYMM void symm(int m, int n, ELEMENT alpha, ELEMENT beta, ELEMENT MATRIX(C, S1000, S1200, m, n), \
    ELEMENT MATRIX(A, S1000, S1000, m, m), ELEMENT MATRIX(B, S1000, S1200, m, n))
#define TRMM void trmm(int m, int n, ELEMENT alpha, ELEMENT MATRIX(A, S1000, S1000, m, m), ELEMENT MATRIX(B, S1000, S1200, m, n))
#define COVARIANCE void covariance(int m, int n, ELEMENT count, ELEMENT MATRIX(X, S1400, S1200, n, m), \
    ELEMENT MATRIX(C, S1200, S1200, m, m), ELEMENT VECTOR(mean, S1200, m))
#define CORRELATION void correlation(int m, int n, ELEMENT count, ELEMENT MATRIX(X, S1400, S1200, n, m), \
    ELEMENT MATRIX(C, S1200, S1200, m, m), ELEMENT VECTOR(mean, S1200, m), ELEMENT VECTOR(spread, S1200, m))

/* Contractions, named by the indices of C, A and B. Every index runs to n. */
#define CONTRACTION(name) void name(int n, ELEMENT *UNALIASED C, const ELEMENT *UNALIASED A, const ELEMENT *UNALIASED B)
#define CHAIN(name) void name(int a, int b, int c, int d, int e, ELEMENT *UNALIASED R, const ELEMENT *UNALIASED A, const ELEMENT *UNALIASED B, \
    const ELEMENT *UNALIASED C, const ELEMENT *UNALIASED D)

GEMM; TWO_MM; THREE_MM; ATAX; BICG; MVT; GEMVER; GESUMMV; DOITGEN; SYRK; SYR2K; SYMM; TRMM; COVARIANCE; CORRELATION;
CONTRACTION(ab_acd_dbc); CONTRACTION(ab_cad_dcb); CONTRACTION(abc_acd_db); CONTRACTION(abc_bda_dc);
CONTRACTION(abcd_aebf_dfce); CONTRACTION(abcd_aebf_fdec);
CHAIN(chain);

/* The passes over the data before a covariance or correlation, which BLAS has no call for. The
 * loops and the version by hand share them. */
#define CENTRE(i, j)                                                                               \
    for (j = 0; j < LOOP_M; j++) {                                                                 \
        mean[j] = CONSTANT(0.0);                                                                   \
        for (i = 0; i < LOOP_N; i++)                                                               \
            mean[j] += X[i][j];                                                                    \
        mean[j] /= count;                                                                          \
    }
#define MEASURE_SPREAD(i, j)                                                                       \
    for (j = 0; j < LOOP_M; j++) {                                                                 \
        spread[j] = CONSTANT(0.0);                                                                 \
        for (i = 0; i < LOOP_N; i++)                                                               \
            spread[j] += (X[i][j] - mean[j]) * (X[i][j] - mean[j]);                                \
        spread[j] = ROOT(spread[j] / count);                                                       \
        spread[j] = spread[j] <= CONSTANT(0.1) ? CONSTANT(1.0) : spread[j];                        \
    }
