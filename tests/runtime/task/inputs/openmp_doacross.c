/* Loops whose iterations wait for each other. LLVM's runtime aborts on GCC's code for the second. */
#include <stdio.h>

int main(int count, char **arguments)
{
    (void)arguments;
    int values[8] = {7};
#pragma omp parallel num_threads(2)
    for (int round = 0; round < 2; round++) {
#pragma omp for ordered(1)
        for (unsigned long long i = 1; i < 8ULL * count; i++) {
#pragma omp ordered depend(sink : i - 1)
            values[i] = values[i - 1];
#pragma omp ordered depend(source)
        }
    }
    printf("%d\n", values[7]);
    return 0;
}
