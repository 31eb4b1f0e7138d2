/* Builds and frees a short list for every item of work. */
#include <stdio.h>
#include <stdlib.h>

struct link {
    struct link *next;
    long values[20];
};

__attribute__((noinline)) long handle(long item)
{
    struct link *head = NULL;
    for (int i = 0; i < 40; i++) {
        struct link *added = malloc(sizeof *added);
        added->next = head;
        added->values[0] = item ^ i;
        head = added;
    }
    long sum = 0;
    while (head) {
        struct link *next = head->next;
        sum += head->values[0];
        free(head);
        head = next;
    }
    return sum;
}

int main(void)
{
    long sum = 0;
    for (long item = 0; item < 800000; item++)
        sum += handle(item);
    printf("%ld\n", sum);
}
