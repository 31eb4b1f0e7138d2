/* A chain of hashes, in which every step needs the one before: nothing is worth changing. */
#include <stdio.h>

int main(void)
{
    unsigned long value = 1;
    for (long i = 0; i < 400000000; i++)
        value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
    printf("%lx\n", value);
}
