# Built only to keep the example compiling.
add_library(example_compile_dense OBJECT dense.c)
