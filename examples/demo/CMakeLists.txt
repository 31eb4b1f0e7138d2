# Built as users build their programs: optimised, with debug data, and with no frame pointers.
add_executable(example_demo demo.c)
set_target_properties(example_demo PROPERTIES OUTPUT_NAME demo)
target_compile_options(example_demo PRIVATE -O2 -g)
target_link_libraries(example_demo PRIVATE m)
