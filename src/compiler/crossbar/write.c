/* Tiled products as C against perfwright/crossbar.h. */
#include <ctype.h>

#include "compiler/crossbar/lowering.h"
#include "perfwright/crossbar.h"

/* The variables of the generated loops, named so that they hide nothing of the program's. */
typedef struct product_writer {
    pw_c_writer *c;
    const pw_crossbar_lowering *lowering;
    const pw_crossbar_product *product;
    const char *device, *across, *blocks, *first, *used, *tile, *sums;
    const char *vectors, *depth, *width;
    const pw_poly *m, *k, *n, *row, *column;
} product_writer;

static const pw_poly *counter(const pw_program *program, const char *name)
{
    return pw_poly_symbol(
        program->ir, pw_symbol_create(program->ir, pw_program_unused_name(program, name), true));
}

static const char *text_of(const product_writer *writer, const pw_poly *poly)
{
    return pw_poly_c(writer->c->ir, poly);
}

static void open_block(const product_writer *writer, const char *head)
{
    pw_c_line(writer->c, "%s%s{", head, *head ? " " : "");
    writer->c->depth++;
}

static void close_block(const product_writer *writer)
{
    writer->c->depth--;
    pw_c_line(writer->c, "}");
}

/* C for the number of blocks that cover a side. */
static const char *block_count(const product_writer *writer, const pw_poly *size, long block)
{
    pw_ir *ir = writer->c->ir;
    int64_t value;
    if (pw_poly_is_constant(size, &value))
        return pw_ir_format(ir, "%ld", ((long)value + block - 1) / block);
    return pw_ir_format(ir, "((%s) / %ld)", pw_poly_c(ir, pw_poly_plus(ir, size, block - 1)),
                        block);
}

/* Declares the length of the block at `start`, which is shorter at a ragged edge. */
static void declare_length(const product_writer *writer, const char *name, const pw_poly *size,
                           const pw_poly *start, long block)
{
    int64_t value;
    const char *rest = text_of(writer, pw_poly_subtract(writer->c->ir, size, start));
    if (pw_poly_is_constant(size, &value) && (value <= block || value % block == 0))
        pw_c_line(writer->c, "const long %s = %ld;", name, PW_MIN((long)value, block));
    else
        pw_c_line(writer->c, "const long %s = %s < %ld ? %s : %ld;", name, rest, block, rest,
                  block);
}

static const pw_poly *offset_at(pw_ir *ir, const pw_ir_view *view, const pw_poly *row,
                                const pw_poly *column)
{
    return pw_poly_add(ir, view->offset,
                       pw_poly_add(ir, pw_poly_multiply(ir, row, view->strides[0]),
                                   pw_poly_multiply(ir, column, view->strides[1])));
}

static const char *type_constant(pw_ir *ir, pw_type type)
{
    char *name = pw_ir_format(ir, "PW_CROSSBAR_%s", pw_types[type].name);
    for (char *letter = name; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return name;
}

static void write_command(const product_writer *writer, const char *command, const pw_ir_view *view,
                          const pw_poly *row, const pw_poly *column, const char *rows,
                          const char *columns)
{
    pw_ir *ir = writer->c->ir;
    pw_c_line(writer->c, "pw_crossbar_%s(%s, %s, (pw_crossbar_matrix){%s, %s, %s, %s, %s, %s});",
              command, writer->device, writer->tile,
              pw_tensor_pointer(ir, view->tensor, offset_at(ir, view, row, column), true),
              type_constant(ir, view->tensor->type), rows, columns,
              text_of(writer, view->strides[0]), text_of(writer, view->strides[1]));
}

/* Opens a loop over the tiles in use, and says where each one's block of the weights lies. */
static void open_tiles(const product_writer *writer, bool needs_k, bool needs_n)
{
    const char *tile = writer->tile;
    const pw_crossbar_product *product = writer->product;
    long rows = (long)writer->lowering->profile->rows;
    long columns = (long)writer->lowering->profile->columns;
    open_block(writer, pw_ir_format(writer->c->ir, "for (int %s = 0; %s < %s; %s++)", tile, tile,
                                    writer->used, tile));
    if (needs_k) {
        pw_c_line(writer->c, "const long %s = (%s + %s) / %s * %ld;", text_of(writer, writer->k),
                  writer->first, tile, writer->across, rows);
        declare_length(writer, writer->depth, product->depth.size, writer->k, rows);
    }
    if (needs_n) {
        pw_c_line(writer->c, "const long %s = (%s + %s) %% %s * %ld;", text_of(writer, writer->n),
                  writer->first, tile, writer->across, columns);
        declare_length(writer, writer->width, product->held.own.size, writer->n, columns);
    }
}

/* Opens the loop over blocks of the weights, as many at a time as there are tiles, and writes them.
 */
static void open_weights(const product_writer *writer)
{
    const char *first = writer->first;
    long tiles = (long)writer->product->tiles;
    open_block(writer, pw_ir_format(writer->c->ir, "for (long %s = 0; %s < %s; %s += %ld)", first,
                                    first, writer->blocks, first, tiles));
    pw_c_line(writer->c, "const long %s = %s - %s < %ld ? %s - %s : %ld;", writer->used,
              writer->blocks, first, tiles, writer->blocks, first, tiles);
    open_tiles(writer, true, true);
    write_command(writer, "write", &writer->product->op->named->operands[2], writer->k, writer->n,
                  writer->depth, writer->width);
    close_block(writer);
}

static void open_inputs(const product_writer *writer)
{
    const char *m = text_of(writer, writer->m);
    const pw_poly *size = writer->product->input.own.size;
    open_block(writer, pw_ir_format(writer->c->ir, "for (long %s = 0; %s < %s; %s += %d)", m, m,
                                    text_of(writer, size), m, PW_CROSSBAR_MAX_VECTORS));
    declare_length(writer, writer->vectors, size, writer->m, PW_CROSSBAR_MAX_VECTORS);
}

static void write_partial_sums(const product_writer *writer)
{
    pw_c_writer *c = writer->c;
    pw_ir *ir = c->ir;
    const pw_ir_view *output = &writer->product->op->named->operands[0];
    const char *row = text_of(writer, writer->row);
    const char *column = text_of(writer, writer->column);
    const pw_poly *offset = offset_at(ir, output, pw_poly_add(ir, writer->m, writer->row),
                                      pw_poly_add(ir, writer->n, writer->column));
    open_tiles(writer, false, true);
    pw_c_line(c, "const int64_t *%s = pw_crossbar_results(%s, %s);", writer->sums, writer->device,
              writer->tile);
    pw_c_line(c, "for (long %s = 0; %s < %s; %s++)", row, row, writer->vectors, row);
    pw_c_line(c, "    for (long %s = 0; %s < %s; %s++)", column, column, writer->width, column);
    pw_c_line(c, "        %s[%s] += *%s++;", output->tensor->address, text_of(writer, offset),
              writer->sums);
    close_block(writer);
}

static void write_product(pw_c_writer *c, const pw_op *op)
{
    product_writer *writer = c->state;
    const pw_crossbar_profile *profile = writer->lowering->profile;
    PW_EACH (candidate, &writer->lowering->products)
        if (candidate->op == op)
            writer->product = candidate;
    const pw_crossbar_product *product = writer->product;
    pw_c_line(c, "/* Line %d: the tiles hold %s, and %s streams through them. */", op->line,
              product->held.name, product->input.name);
    int opened = pw_c_open_loops(c, op, false);
    open_block(writer, "");
    pw_c_line(c, "const long %s = %s;", writer->across,
              block_count(writer, product->held.own.size, (long)profile->columns));
    pw_c_line(c, "const long %s = %s * %s;", writer->blocks,
              block_count(writer, product->depth.size, (long)profile->rows), writer->across);
    if (product->is_interchanged)
        open_weights(writer);
    open_inputs(writer);
    if (!product->is_interchanged)
        open_weights(writer);
    open_tiles(writer, true, false);
    write_command(writer, "gemm", &op->named->operands[1], writer->m, writer->k, writer->vectors,
                  writer->depth);
    close_block(writer);
    pw_c_line(c, "pw_crossbar_barrier(%s);", writer->device);
    write_partial_sums(writer);
    close_block(writer);
    close_block(writer);
    close_block(writer);
    pw_c_close_loops(c, op, opened, false);
}

void pw_crossbar_write_function(pw_crossbar_lowering *lowering, pw_c_writer c)
{
    pw_program *program = lowering->program;
    product_writer writer = {
        .c = &c,
        .lowering = lowering,
        .device = pw_program_unused_name(program, "crossbar"),
        .across = pw_program_unused_name(program, "across"),
        .blocks = pw_program_unused_name(program, "blocks"),
        .first = pw_program_unused_name(program, "first"),
        .used = pw_program_unused_name(program, "used"),
        .tile = pw_program_unused_name(program, "tile"),
        .sums = pw_program_unused_name(program, "sums"),
        .vectors = pw_program_unused_name(program, "vectors"),
        .depth = pw_program_unused_name(program, "depth"),
        .width = pw_program_unused_name(program, "width"),
        .m = counter(program, "m0"),
        .k = counter(program, "k0"),
        .n = counter(program, "n0"),
        .row = counter(program, "row"),
        .column = counter(program, "column"),
    };
    long tiles = 1;
    PW_EACH (product, &lowering->products)
        tiles = PW_MAX(tiles, (long)product->tiles);
    pw_program_require_text(program,
                            pw_ir_format(program->ir, "pw_crossbar_fits(%s, %ld, %ld, %ld)",
                                         writer.device, tiles, (long)lowering->profile->rows,
                                         (long)lowering->profile->columns));
    c.first_parameter = pw_ir_format(program->ir, "pw_crossbar *%s", writer.device);
    c.write_named = write_product;
    c.state = &writer;
    pw_c_write_function(&c, program);
}
