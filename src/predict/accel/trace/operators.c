/* The work of PyTorch's operators, from the shapes that its profiler records. */
#include "predict/accel/trace/operators.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "base/containers/buffer.h"
#include "base/syntax/json_scan.h"
#include "base/text/strings.h"
#include "predict/accel/workload/work.h"

typedef struct call {
    pw_json_span shapes;   /* a list of dimensions for each argument */
    pw_json_span concrete; /* the text of each scalar argument; may be absent */
    pw_json_span types;    /* the name of each argument's type; may be absent */
    pw_dtype dtype;
} call;

typedef struct rule {
    const char *names; /* each between spaces */
    bool (*model)(const struct rule *self, const call *from, pw_work *work);
    const char *kernel;
    size_t first;  /* the argument that holds the first operand */
    double passes; /* a backward operator repeats the work of its forward one */
} rule;

static size_t rank_of(const call *from, size_t argument)
{
    pw_json_span shape = pw_json_element(&from->shapes, argument);
    return pw_json_element_count(&shape);
}

/* Counts from the end if `index` is negative. 0 if there is no such dimension. */
static double side(const call *from, size_t argument, int index)
{
    size_t place = index < 0 ? rank_of(from, argument) - (size_t)-index : (size_t)index;
    pw_json_span shape = pw_json_element(&from->shapes, argument);
    pw_json_span number = pw_json_element(&shape, place);
    int64_t length = 0;
    return pw_json_decimal(&number, 0, &length) ? (double)length : 0;
}

/* The product of all but the last `skipped` dimensions. */
static double elements(const call *from, size_t argument, size_t skipped)
{
    double count = 1;
    for (size_t i = 0; i + skipped < rank_of(from, argument); i++)
        count *= side(from, argument, (int)i);
    return count;
}

/* Fails if the trace names no type that is known, as for a list of tensors. */
static bool type_of(const call *from, size_t argument, pw_dtype *dtype)
{
    pw_json_span span = pw_json_element(&from->types, argument);
    if (span.kind != PW_JSON_STRING)
        return false;
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)span.length, span.text);
    return pw_dtype_parse(name, dtype, NULL);
}

/* 0 for an argument that is no tensor. */
static double tensor_bytes(const call *from, size_t argument)
{
    pw_dtype dtype = PW_DTYPE_F32;
    bool is_tensor = rank_of(from, argument) > 0 && type_of(from, argument, &dtype);
    return is_tensor ? elements(from, argument, 0) * pw_dtype_bytes(dtype) : 0;
}

/* One number of an argument written as "3" or "[2, 2]"; a lone number serves for every index. */
static double scalar(const call *from, size_t argument, size_t index, double otherwise)
{
    pw_json_span text = pw_json_element(&from->concrete, argument);
    pw_json_span number = {0};
    pw_json_cursor cursor = {.at = text.kind == PW_JSON_STRING ? text.text : ""};
    if (pw_json_enter(&cursor, '['))
        for (size_t i = 0; i <= index && pw_json_next_element(&cursor); i++)
            pw_json_scan(&cursor, &number);
    else
        number = text;
    int64_t value = 0;
    return pw_json_decimal(&number, 0, &value) ? (double)value : otherwise;
}

static bool sized(const char *kernel, const call *from, const pw_size *sizes, size_t count,
                  pw_work *work)
{
    return pw_work_of(kernel, from->dtype, sizes, count, work, NULL);
}

static bool product(const rule *self, const call *from, pw_work *work)
{
    size_t a = self->first;
    size_t b = a + 1;
    pw_size sizes[] = {{"m", elements(from, a, 1)},
                       {"n", side(from, b, -1)},
                       {"k", side(from, a, -1)},
                       {"batch", 1}};
    if (side(from, a, -1) != side(from, b, rank_of(from, b) == 1 ? -1 : -2) ||
        rank_of(from, b + 1) > 0)
        return false; /* some versions of the profiler give an operator the shapes of others */
    if (rank_of(from, b) == 1)
        return sized("gemv", from, (pw_size[]){sizes[0], {"n", sizes[2].value}}, 2, work);
    if (rank_of(from, b) == 2)
        return sized(self->kernel, from, sizes, 3, work);
    sizes[0].value = fmax(1, side(from, a, -2));
    sizes[3].value = fmax(elements(from, a, 2), elements(from, b, 2));
    return sized("bmm", from, sizes, 4, work);
}

static bool linear(const rule *self, const call *from, pw_work *work)
{
    pw_size sizes[] = {
        {"m", elements(from, 0, 1)}, {"n", side(from, 1, 0)}, {"k", side(from, 0, -1)}};
    bool are_own_shapes = rank_of(from, 1) == 2 && side(from, 1, 1) == side(from, 0, -1) &&
                          pw_json_element_count(&from->shapes) <= 3;
    return are_own_shapes && sized(self->kernel, from, sizes, 3, work);
}

/* The arguments are the input, the filters, the bias, stride, padding and dilation. Older traces
 * lack their values, without which the size of the output is unknown. */
static bool convolution(const rule *self, const call *from, pw_work *work)
{
    size_t input = self->first;
    size_t filter = input + 1;
    size_t rank = rank_of(from, filter);
    pw_json_span transposed = pw_json_element(&from->concrete, input + 6);
    bool is_transposed = pw_json_is(&transposed, "True");
    if (rank < 3 || rank != rank_of(from, input) || scalar(from, input + 3, 0, 0) < 1)
        return false;
    double outputs[2] = {1, 1};
    double taps[2] = {1, 1};
    for (size_t axis = 0; axis + 2 < rank; axis++) {
        double width = side(from, filter, (int)axis + 2);
        double reach = scalar(from, input + 5, axis, 1) * (width - 1);
        double padded = side(from, input, (int)axis + 2) + 2 * scalar(from, input + 4, axis, 0);
        size_t slot = axis + 3 == rank;
        double steps = floor((padded - reach - 1) / scalar(from, input + 3, axis, 1)) + 1;
        outputs[slot] *= is_transposed ? side(from, input, (int)axis + 2) : steps;
        taps[slot] *= width;
    }
    /* A transposed one does the work of the convolution whose output is its input. */
    double groups = is_transposed ? scalar(from, input + 8, 0, 1)
                                  : side(from, input, 1) / side(from, filter, 1);
    pw_size sizes[] = {
        {"batch", side(from, input, 0) * groups},
        {"c_in", side(from, filter, 1)},
        {"c_out", side(from, filter, 0) / groups},
        {"p", outputs[0]},
        {"q", outputs[1]},
        {"r", taps[0]},
        {"s", taps[1]},
        {"stride", scalar(from, input + 3, 0, 1)},
    };
    return sized(self->kernel, from, sizes, PW_COUNT_OF(sizes), work);
}

/* The last argument says which gradients are wanted: of the input, the filters and the bias. */
static bool convolution_backward(const rule *self, const call *from, pw_work *work)
{
    pw_json_span wanted = pw_json_element(&from->concrete, 10);
    char text[32];
    snprintf(text, sizeof text, "%.*s", (int)wanted.length, wanted.length ? wanted.text : "");
    if (!convolution(self, from, work))
        return false;
    work->calls = !pw_starts_with(text, "[False") + !strstr(text, ", False,");
    return work->calls > 0;
}

/* In every variant, `is_causal` is the first boolean after the dropout's probability. Fails if the
 * trace lacks it. */
static bool find_causality(const call *from, bool *is_causal)
{
    bool follows_number = false;
    for (size_t i = 0; i < pw_json_element_count(&from->concrete); i++) {
        pw_json_span text = pw_json_element(&from->concrete, i);
        *is_causal = pw_json_is(&text, "True");
        if (follows_number && (*is_causal || pw_json_is(&text, "False")))
            return true;
        follows_number |= text.length > 0 && isdigit((unsigned char)*text.text);
    }
    return false;
}

static bool attention(const rule *self, const call *from, pw_work *work)
{
    size_t query = self->first;
    pw_size sizes[] = {{"batch", elements(from, query, 2)},
                       {"m", side(from, query, -2)},
                       {"n", side(from, query + 1, -2)},
                       {"k", side(from, query, -1)}};
    bool is_causal = false;
    return find_causality(from, &is_causal) && sized(is_causal ? "causal_attention" : self->kernel,
                                                     from, sizes, PW_COUNT_OF(sizes), work);
}

static bool rows(const rule *self, const call *from, pw_work *work)
{
    pw_size sizes[] = {{"m", elements(from, 0, 1)}, {"n", side(from, 0, -1)}};
    return sized(self->kernel, from, sizes, 2, work);
}

static bool unary(const rule *self, const call *from, pw_work *work)
{
    /* A list of tensors has shapes where a tensor has numbers, and so comes to no elements. */
    return pw_json_element_count(&from->shapes) > self->first &&
           sized(self->kernel, from, &(pw_size){"m", elements(from, self->first, 0)}, 1, work);
}

/* Integers are first widened to 64 bits, which is written and read again. */
static bool reduction(const rule *self, const call *from, pw_work *work)
{
    if (!unary(self, from, work))
        return false;
    if (from->dtype < PW_DTYPE_I64) {
        work->bytes += 2 * work->aios * sizeof(int64_t);
        work->working_set += work->aios * sizeof(int64_t);
    }
    return true;
}

/* One pass over a list of tensors. The profiler leaves out the shapes of a long list. */
static bool tensor_list(const rule *self, const call *from, pw_work *work)
{
    call list = {pw_json_element(&from->shapes, 0)};
    double count = 0;
    for (size_t i = pw_json_element_count(&list.shapes); i-- > 0;)
        count += elements(&list, i, 0);
    return sized(self->kernel, from, &(pw_size){"m", count}, 1, work);
}

/* The arguments are the sequence, and the weights of the input and of the state. Each step waits
 * for the one before. */
static bool recurrent_layer(const rule *self, const call *from, pw_work *work)
{
    pw_size sizes[] = {{"m", side(from, 0, 1)},
                       {"n", side(from, 1, 0)},
                       {"k", side(from, 1, 1) + side(from, 2, 1)}};
    if (rank_of(from, 0) != 3 || !sized(self->kernel, from, sizes, 3, work))
        return false;
    work->calls = side(from, 0, 0);
    return work->calls > 0;
}

/* With a scalar, or an operand that is broadcast, only one tensor streams. */
static bool binary(const rule *self, const call *from, pw_work *work)
{
    double count = 1;
    for (int i = 1; i <= (int)PW_MAX(rank_of(from, 0), rank_of(from, 1)); i++)
        count *= fmax(side(from, 0, -i), side(from, 1, -i));
    bool both_stream = elements(from, 0, 0) == count && elements(from, 1, 0) == count;
    return sized(both_stream ? self->kernel : "scale", from, &(pw_size){"m", count}, 1, work);
}

static bool embedding(const rule *self, const call *from, pw_work *work)
{
    return sized(self->kernel, from, &(pw_size){"m", elements(from, 1, 0) * side(from, 0, -1)}, 1,
                 work);
}

static bool factorisation(const rule *self, const call *from, pw_work *work)
{
    pw_size sizes[] = {{"n", side(from, 0, -1)}, {"batch", elements(from, 0, 2)}};
    return sized(self->kernel, from, sizes, 2, work);
}

static const rule rules[] = {
    {" mm bmm matmul mv ", product, "gemm", 0, 1},
    {" addmm _addmm_activation baddbmm addmv ", product, "linear", 1, 1},
    {" linear ", linear, "linear", 0, 1},
    {" convolution _convolution ", convolution, "conv", 0, 1},
    {" convolution_backward ", convolution_backward, "conv", 1, 1},
    {" scaled_dot_product_attention _scaled_dot_product_flash_attention"
     " _scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention ",
     attention, "attention", 0, 1},
    {" _scaled_dot_product_flash_attention_backward "
     "_scaled_dot_product_efficient_attention_backward"
     " _scaled_dot_product_cudnn_attention_backward "
     "_scaled_dot_product_flash_attention_for_cpu_backward ",
     attention, "attention", 1, 2.5},
    {" mkldnn_rnn_layer ", recurrent_layer, "linear", 0, 1},
    {" mkldnn_rnn_layer_backward ", recurrent_layer, "linear", 0, 2},
    {" max_pool2d_with_indices max_pool3d_with_indices avg_pool2d avg_pool3d _adaptive_avg_pool2d"
     " upsample_nearest2d_backward upsample_bilinear2d_backward ",
     unary, "sum", 0, 1},
    {" max_pool2d_with_indices_backward max_pool3d_with_indices_backward avg_pool2d_backward"
     " avg_pool3d_backward _adaptive_avg_pool2d_backward ",
     unary, "fill", 1, 1},
    {" cat _foreach_copy _foreach_sqrt ", tensor_list, "copy", 0, 1},
    {" _foreach_add _foreach_mul _foreach_div _foreach_lerp _foreach_addcmul _foreach_addcdiv ",
     tensor_list, "add", 0, 1},
    {" softmax _softmax log_softmax _log_softmax ", rows, "softmax", 0, 1},
    {" _softmax_backward_data _log_softmax_backward_data ", rows, "softmax", 0, 1.5},
    {" layer_norm native_layer_norm rms_norm ", rows, "layernorm", 0, 1},
    {" native_layer_norm_backward ", rows, "layernorm", 0, 2.5},
    {" batch_norm native_batch_norm cudnn_batch_norm native_group_norm ", unary, "scale", 0, 1.5},
    {" native_batch_norm_backward cudnn_batch_norm_backward ", unary, "add", 0, 1.5},
    {" relu clamp clamp_min clamp_max threshold hardtanh leaky_relu abs neg ", unary, "relu", 0, 1},
    {" gelu silu mish ", unary, "gelu", 0, 1},
    {" tanh sigmoid exp log sqrt rsqrt sin cos erf pow reciprocal ", unary, "tanh", 0, 1},
    {" copy native_dropout masked_fill ", unary, "copy", 0, 1},
    {" fill zero bernoulli uniform normal ", unary, "fill", 0, 1},
    {" sum ", reduction, "sum", 0, 1},
    {" mean amax amin argmax ", unary, "sum", 0, 1},
    {" norm linalg_vector_norm ", unary, "norm", 0, 1},
    {" dot ", unary, "dot", 0, 1},
    {" add sub rsub maximum minimum lerp addcmul addcdiv threshold_backward ", binary, "add", 0, 1},
    {" mul div gelu_backward silu_backward tanh_backward sigmoid_backward native_dropout_backward ",
     binary, "mul", 0, 1},
    {" embedding ", embedding, "copy", 0, 1},
    {" cholesky linalg_cholesky linalg_cholesky_ex ", factorisation, "cholesky", 0, 1},
};

/* Views and allocations, and operators that only call others, which are modelled in their place. */
static const char free_operators[] =
    " view reshape _reshape_alias _unsafe_view view_as t transpose permute expand expand_as slice"
    " select narrow squeeze unsqueeze flatten unflatten as_strided alias detach split"
    " split_with_sizes chunk unbind empty empty_like empty_strided new_empty resize resolve_conj"
    " resolve_neg result_type lift_fresh set to _to_copy contiguous clone type_as zeros zeros_like"
    " ones ones_like full dropout conv1d conv2d conv3d einsum ";

static pw_json_span parse_argument(pw_attributes arguments, const char *key, const char *older_key)
{
    const pw_value *value = pw_attributes_find(arguments, key);
    value = value ? value : pw_attributes_find(arguments, older_key);
    bool has_text = value && (value->type == PW_VALUE_JSON || value->type == PW_VALUE_TEXT);
    pw_json_span span;
    if (!has_text || !pw_json_scan(&(pw_json_cursor){.at = value->text}, &span))
        return (pw_json_span){.text = ""};
    return span;
}

bool pw_operator_has_shapes(pw_attributes arguments)
{
    return pw_attributes_find(arguments, "Input Dims") ||
           pw_attributes_find(arguments, "Input dims");
}

const char *pw_operator_shapes(pw_attributes arguments)
{
    return parse_argument(arguments, "Input Dims", "Input dims").text;
}

static call call_of(pw_attributes arguments)
{
    return (call){parse_argument(arguments, "Input Dims", "Input dims"),
                  parse_argument(arguments, "Concrete Inputs", "Concrete inputs"),
                  parse_argument(arguments, "Input type", "Input Type"), PW_DTYPE_F32};
}

double pw_operator_input_bytes(pw_attributes arguments, double *largest_bytes)
{
    call from = call_of(arguments);
    double total = 0;
    *largest_bytes = 0;
    for (size_t i = pw_json_element_count(&from.shapes); i-- > 0;) {
        total += tensor_bytes(&from, i);
        *largest_bytes = fmax(*largest_bytes, tensor_bytes(&from, i));
    }
    return total;
}

static pw_operator_result apply_rule(const rule *found, pw_attributes arguments, pw_work *work)
{
    call from = call_of(arguments);
    bool has_type = type_of(&from, found->first, &from.dtype);
    bool may_lack_type = found->model == tensor_list || from.types.kind != PW_JSON_ARRAY;
    if (from.shapes.kind != PW_JSON_ARRAY || (!has_type && !may_lack_type) ||
        !found->model(found, &from, work))
        return PW_OPERATOR_UNKNOWN;
    work->calls *= found->passes;
    return has_type ? PW_OPERATOR_WORK : PW_OPERATOR_UNTYPED;
}

bool pw_operator_set_type(pw_work *work, pw_dtype dtype)
{
    const pw_work untyped = *work;
    return untyped.pattern == PW_PATTERN_STREAM &&
           pw_work_of(untyped.kernel, dtype, &(pw_size){"m", untyped.aios}, 1, work, NULL);
}

pw_operator_result pw_operator_work(const char *name, pw_attributes arguments, pw_work *work)
{
    if (!pw_starts_with(name, "aten::"))
        return PW_OPERATOR_UNKNOWN;
    name += strlen("aten::");
    /* An operator that works in place has an underscore after its name. */
    char word[96];
    snprintf(word, sizeof word, " %.*s ", (int)(strlen(name) - pw_ends_with(name, "_")), name);
    for (size_t i = 0; i < PW_COUNT_OF(rules); i++)
        if (strstr(rules[i].names, word))
            return apply_rule(&rules[i], arguments, work);
    return strstr(free_operators, word) ? PW_OPERATOR_FREE : PW_OPERATOR_UNKNOWN;
}
