/* Spends its time in the way that its argument names. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) void churn(void)
{
    for (long i = 0; i < 3000000; i++) {
        void *volatile block = malloc(2000 + i % 64);
        free(block);
    }
}

__attribute__((noinline)) void *scramble(void *turns)
{
    unsigned long value = 1;
    for (long i = 0; i < (long)turns; i++)
        value = (value ^ value >> 7) * 0x9e3779b97f4a7c15;
    return (void *)value;
}

__attribute__((noinline)) int multiply(int n)
{
    int *a = calloc(2 * n * n, sizeof *a), *b = a + n * n, sum = 0;
    memset(a, 1, 2 * n * n * sizeof *a);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                sum ^= a[i * n + k] * b[k * n + j];
    return sum == 1;
}

int main(int count, char **words)
{
    const char *mode = words[count - 1];
    pthread_t helper;
    if (!strcmp(mode, "allocate"))
        churn();
    else if (!strcmp(mode, "columns"))
        return multiply(250 * count);
    else if (strcmp(mode, "uneven"))
        return !scramble((void *)100000000);
    else if (!pthread_create(&helper, NULL, scramble, (void *)20000000))
        return !scramble((void *)120000000) || pthread_join(helper, NULL);
    return 0;
}
