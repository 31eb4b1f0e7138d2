/* What a GPU kernel's name and launch say about it. */
#pragma once

#include "perfwright/run.h"
#include "predict/accel/trace/trace.h"

pw_kernel_limit pw_kernel_limit_of(const char *name, pw_attributes launch, double seconds);

/* The type of the tensors in a list, for one of PyTorch's kernels that work on such lists. */
bool pw_kernel_list_type(const char *name, pw_dtype *dtype);
