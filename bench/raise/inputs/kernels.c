/* The computations of PolyBench's linear algebra and data mining kernels, written as such suites do:
 * behind macros, with statements fused and results in place. Then contractions and a chain. */
#include "suite.h"

GEMM
{
  int i, j, k;
#pragma scop
  for (i = 0; i < LOOP_I; i++) {
    for (j = 0; j < LOOP_J; j++)
      C[i][j] *= beta;
    for (k = 0; k < LOOP_K; k++)
      for (j = 0; j < LOOP_J; j++)
        C[i][j] += alpha * A[i][k] * B[k][j];
  }
#pragma endscop
}

TWO_MM
{
  int i, j, k;
  for (i = 0; i < LOOP_I; i++)
    for (j = 0; j < LOOP_J; j++) {
      T[i][j] = CONSTANT(0.0);
      for (k = 0; k < LOOP_K; ++k)
        T[i][j] += alpha * A[i][k] * B[k][j];
    }
  for (i = 0; i < LOOP_I; i++)
    for (j = 0; j < LOOP_L; j++) {
      D[i][j] *= beta;
      for (k = 0; k < LOOP_J; ++k)
        D[i][j] += T[i][k] * C[k][j];
    }
}

#define PRODUCT(Z, X, Y, rows, columns, depth) \
  for (i = 0; i < rows; i++)                   \
    for (j = 0; j < columns; j++) {            \
      Z[i][j] = CONSTANT(0.0);                 \
      for (k = 0; k < depth; ++k)              \
        Z[i][j] += X[i][k] * Y[k][j];          \
    }

THREE_MM
{
  int i, j, k;
  PRODUCT(E, A, B, LOOP_I, LOOP_J, LOOP_K)
  PRODUCT(F, C, D, LOOP_J, LOOP_L, LOOP_M)
  PRODUCT(G, E, F, LOOP_I, LOOP_L, LOOP_J)
}

ATAX
{
  int i, j;
  for (i = 0; i < LOOP_N; i++)
    y[i] = 0;
  for (i = 0; i < LOOP_M; i++) {
    t[i] = CONSTANT(0.0);
    for (j = 0; j < LOOP_N; j++)
      t[i] = t[i] + A[i][j] * x[j];
    for (j = 0; j < LOOP_N; j++)
      y[j] = y[j] + A[i][j] * t[i];
  }
}

BICG
{
  int i, j;
  for (i = 0; i < LOOP_M; i++)
    s[i] = 0;
  for (i = 0; i < LOOP_N; i++) {
    q[i] = CONSTANT(0.0);
    for (j = 0; j < LOOP_M; j++) {
      s[j] = s[j] + r[i] * A[i][j];
      q[i] = q[i] + A[i][j] * p[j];
    }
  }
}

MVT
{
  int i, j;
  for (i = 0; i < LOOP_N; i++)
    for (j = 0; j < LOOP_N; j++)
      x[i] = x[i] + A[i][j] * u[j];
  for (i = 0; i < LOOP_N; i++)
    for (j = 0; j < LOOP_N; j++)
      y[i] = y[i] + A[j][i] * v[j];
}

GEMVER
{
  int i, j;
  for (i = 0; i < LOOP_N; i++)
    for (j = 0; j < LOOP_N; j++)
      A[i][j] = A[i][j] + a[i] * b[j] + c[i] * d[j];
  for (i = 0; i < LOOP_N; i++)
    for (j = 0; j < LOOP_N; j++)
      x[i] = x[i] + beta * A[j][i] * y[j];
  for (i = 0; i < LOOP_N; i++)
    x[i] = x[i] + z[i];
  for (i = 0; i < LOOP_N; i++)
    for (j = 0; j < LOOP_N; j++)
      w[i] = w[i] + alpha * A[i][j] * x[j];
}

GESUMMV
{
  int i, j;
  for (i = 0; i < LOOP_N; i++) {
    t[i] = CONSTANT(0.0);
    y[i] = CONSTANT(0.0);
    for (j = 0; j < LOOP_N; j++) {
      t[i] = A[i][j] * x[j] + t[i];
      y[i] = B[i][j] * x[j] + y[i];
    }
    y[i] = alpha * t[i] + beta * y[i];
  }
}

DOITGEN
{
  int r, q, p, s;
  for (r = 0; r < LOOP_I; r++)
    for (q = 0; q < LOOP_J; q++) {
      for (p = 0; p < LOOP_N; p++) {
        sum[p] = CONSTANT(0.0);
        for (s = 0; s < LOOP_N; s++)
          sum[p] += A[r][q][s] * W[s][p];
      }
      for (p = 0; p < LOOP_N; p++)
        A[r][q][p] = sum[p];
    }
}

SYRK
{
  int i, j, k;
  for (i = 0; i < LOOP_N; i++) {
    for (j = 0; j <= i; j++)
      C[i][j] *= beta;
    for (k = 0; k < LOOP_M; k++)
      for (j = 0; j <= i; j++)
        C[i][j] += alpha * A[i][k] * A[j][k];
  }
}

SYR2K
{
  int i, j, k;
  for (i = 0; i < LOOP_N; i++) {
    for (j = 0; j <= i; j++)
      C[i][j] *= beta;
    for (k = 0; k < LOOP_M; k++)
      for (j = 0; j <= i; j++)
        C[i][j] += A[j][k] * alpha * B[i][k] + B[j][k] * alpha * A[i][k];
  }
}

SYMM
{
  int i, j, k;
  ELEMENT above;
  for (i = 0; i < LOOP_M; i++)
    for (j = 0; j < LOOP_N; j++) {
      above = 0;
      for (k = 0; k < i; k++) {
        C[k][j] += alpha * B[i][j] * A[i][k];
        above += B[k][j] * A[i][k];
      }
      C[i][j] = beta * C[i][j] + alpha * B[i][j] * A[i][i] + alpha * above;
    }
}

TRMM
{
  int i, j, k;
  for (i = 0; i < LOOP_M; i++)
    for (j = 0; j < LOOP_N; j++) {
      for (k = i + 1; k < LOOP_M; k++)
        B[i][j] += A[k][i] * B[k][j];
      B[i][j] = alpha * B[i][j];
    }
}

COVARIANCE
{
  int i, j, k;
  CENTRE(i, j)
  for (i = 0; i < LOOP_N; i++)
    for (j = 0; j < LOOP_M; j++)
      X[i][j] -= mean[j];
  for (i = 0; i < LOOP_M; i++)
    for (j = i; j < LOOP_M; j++) {
      C[i][j] = CONSTANT(0.0);
      for (k = 0; k < LOOP_N; k++)
        C[i][j] += X[k][i] * X[k][j];
      C[i][j] /= (count - CONSTANT(1.0));
      C[j][i] = C[i][j];
    }
}

CORRELATION
{
  int i, j, k;
  CENTRE(i, j)
  MEASURE_SPREAD(i, j)
  for (i = 0; i < LOOP_N; i++)
    for (j = 0; j < LOOP_M; j++) {
      X[i][j] -= mean[j];
      X[i][j] /= ROOT(count) * spread[j];
    }
  for (i = 0; i < LOOP_M - 1; i++) {
    C[i][i] = CONSTANT(1.0);
    for (j = i + 1; j < LOOP_M; j++) {
      C[i][j] = CONSTANT(0.0);
      for (k = 0; k < LOOP_N; k++)
        C[i][j] += (X[k][i] * X[k][j]);
      C[j][i] = C[i][j];
    }
  }
  C[LOOP_M - 1][LOOP_M - 1] = CONSTANT(1.0);
}

#define EACH(i) for (int i = 0; i < n; i++)
#define AT2(X, a, b) X[(a) * n + (b)]
#define AT3(X, a, b, c) X[((a) * n + (b)) * n + (c)]
#define AT4(X, a, b, c, d) X[(((a) * n + (b)) * n + (c)) * n + (d)]

CONTRACTION(ab_acd_dbc) { EACH(a) EACH(b) EACH(c) EACH(d) AT2(C, a, b) += AT3(A, a, c, d) * AT3(B, d, b, c); }
CONTRACTION(ab_cad_dcb) { EACH(a) EACH(b) EACH(c) EACH(d) AT2(C, a, b) += AT3(A, c, a, d) * AT3(B, d, c, b); }
CONTRACTION(abc_acd_db) { EACH(a) EACH(b) EACH(c) EACH(d) AT3(C, a, b, c) += AT3(A, a, c, d) * AT2(B, d, b); }
CONTRACTION(abc_bda_dc) { EACH(a) EACH(b) EACH(c) EACH(d) AT3(C, a, b, c) += AT3(A, b, d, a) * AT2(B, d, c); }

CONTRACTION(abcd_aebf_dfce)
{
  EACH(a) EACH(b) EACH(c) EACH(d) EACH(e) EACH(f)
    AT4(C, a, b, c, d) += AT4(A, a, e, b, f) * AT4(B, d, f, c, e);
}

CONTRACTION(abcd_aebf_fdec)
{
  EACH(a) EACH(b) EACH(c) EACH(d) EACH(e) EACH(f)
    AT4(C, a, b, c, d) += AT4(A, a, e, b, f) * AT4(B, f, d, e, c);
}

#define FLAT_PRODUCT(Z, X, Y, rows, columns, depth)             \
  for (int i = 0; i < rows; i++)                                \
    for (int j = 0; j < columns; j++) {                         \
      Z[i * columns + j] = 0;                                   \
      for (int k = 0; k < depth; k++)                           \
        Z[i * columns + j] += X[i * depth + k] * Y[k * columns + j]; \
    }

/* ((A B) C) D, through work arrays that nothing else uses. */
CHAIN(chain)
{
  ELEMENT *P = malloc(sizeof *P * a * c), *Q = malloc(sizeof *Q * a * d);
  FLAT_PRODUCT(P, A, B, a, c, b)
  FLAT_PRODUCT(Q, P, C, a, d, c)
  FLAT_PRODUCT(R, Q, D, a, e, d)
  free(P);
  free(Q);
}
