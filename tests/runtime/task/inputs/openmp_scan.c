/* A scan, on which LLVM's runtime aborts in code built by GCC. */
#include <stdio.h>

int main(void)
{
    int sum = 0;
    int sums[10];
#pragma omp parallel for reduction(inscan, + : sum)
    for (int i = 0; i < 10; i++) {
        sum += 1;
#pragma omp scan inclusive(sum)
        sums[i] = sum;
    }
    printf("%d\n", sums[6]);
    return 0;
}
