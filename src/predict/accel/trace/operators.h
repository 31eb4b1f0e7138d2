/* The work of PyTorch's operators, from the shapes that its profiler records. */
#pragma once

#include "perfwright/accel.h"
#include "perfwright/run.h"

typedef enum pw_operator_result {
    PW_OPERATOR_UNKNOWN, /* not one that is modelled, or its shapes are missing */
    PW_OPERATOR_FREE,    /* it moves no data itself: a view, or an allocation */
    PW_OPERATOR_WORK,
    PW_OPERATOR_UNTYPED, /* only its operations are known: no list of tensors has a type */
} pw_operator_result;

/* `name` is as in the trace, such as "aten::mm". */
pw_operator_result pw_operator_work(const char *name, pw_attributes arguments, pw_work *work);
/* Completes the work of a PW_OPERATOR_UNTYPED that is one pass over its data. */
bool pw_operator_set_type(pw_work *work, pw_dtype dtype);

bool pw_operator_has_shapes(pw_attributes arguments);
/* The shapes of the arguments as JSON text, or "". It lasts as long as `arguments`. */
const char *pw_operator_shapes(pw_attributes arguments);

/* The bytes of all the tensors that any operator is given, and of the largest. */
double pw_operator_input_bytes(pw_attributes arguments, double *largest_bytes);
