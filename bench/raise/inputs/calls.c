/* Calls each kernel of the file KERNELS with constant sizes that the compiler can see, as PolyBench
 * does. Polly recognises a matrix product only then. */
#include KERNELS

#define X(at) arrays[at]
#define V(at) vectors[at]
#define CALL(kernel, ...) \
    __attribute__((flatten)) void call_##kernel(void **arrays, void **vectors) { kernel(__VA_ARGS__); }

CALL(gemm, S1000, S1100, S1200, 1.5, 1.2, X(0), X(1), X(2))
CALL(two_mm, S800, S900, S1100, S1200, 1.5, 1.2, X(0), X(1), X(2), X(3), X(4))
CALL(three_mm, S800, S900, S1000, S1100, S1200, X(0), X(1), X(2), X(3), X(4), X(5), X(6))
CALL(atax, S1900, S2100, X(0), X(1), X(2), X(3))
CALL(bicg, S1900, S2100, X(0), X(1), X(2), X(3), X(4))
CALL(mvt, S2000, V(0), V(1), V(2), V(3), X(0))
CALL(gemver, S2000, 1.5, 1.2, X(0), V(0), V(1), V(2), V(3), V(4), V(5), V(6), V(7))
CALL(gesummv, S1300, 1.5, 1.2, X(0), X(1), X(2), X(3), X(4))
CALL(doitgen, S150, S140, S160, X(0), X(1), X(2))
CALL(syrk, S1200, S1000, 1.5, 1.2, X(0), X(1))
CALL(syr2k, S1200, S1000, 1.5, 1.2, X(0), X(1), X(2))
CALL(symm, S1000, S1200, 1.5, 1.2, X(0), X(1), X(2))
CALL(trmm, S1000, S1200, 1.5, X(0), X(1))
CALL(covariance, S1200, S1400, S1400, X(0), X(1), X(2))
CALL(correlation, S1200, S1400, S1400, X(0), X(1), X(2), X(3))
/* The contractions and the chain learn their sizes at run time. */
static volatile int scale = SCALE;

CALL(ab_acd_dbc, 120 / scale, X(0), X(1), X(2))
CALL(ab_cad_dcb, 120 / scale, X(0), X(1), X(2))
CALL(abc_acd_db, 120 / scale, X(0), X(1), X(2))
CALL(abc_bda_dc, 120 / scale, X(0), X(1), X(2))
CALL(abcd_aebf_dfce, 28 / scale, X(0), X(1), X(2))
CALL(abcd_aebf_fdec, 28 / scale, X(0), X(1), X(2))
CALL(chain, 800 / scale, 1100 / scale, 900 / scale, 1200 / scale, 100 / scale, X(0), X(1), X(2), X(3), X(4))
