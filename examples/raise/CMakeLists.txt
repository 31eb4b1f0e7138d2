# Built only to keep the example compiling.
add_library(example_raise_layer OBJECT layer.c)
