/* Lists the innermost loops of a function with their predicted cycles on this machine.
 *
 *     cc loops.c $(pkg-config --cflags --libs perfwright-block) -o loops
 *     ./loops BINARY FUNCTION */
#include <inttypes.h>
#include <perfwright/block.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s BINARY FUNCTION\n", argv[0]);
        return 2;
    }
    pw_error error;
    pw_block_model *model = pw_block_model_open(NULL, &error);
    pw_block_report *loops =
        model ? pw_block_explain_file(model, argv[1], argv[2], NULL, &error) : NULL;
    if (!loops) {
        fprintf(stderr, "%s\n", error.message);
        pw_block_model_close(model);
        return 1;
    }
    for (const pw_block_report *loop = loops; loop; loop = loop->next)
        printf("%s at 0x%" PRIx64 ": %.2f cycles an iteration on %s%s\n", loop->name, loop->address,
               loop->cycles, pw_block_model_name(model), loop->is_vectorized ? ", vectorised" : "");
    pw_block_report_free(loops);
    pw_block_model_close(model);
    return 0;
}
