if(NOT TARGET perfwright-block)
  return()
endif()

add_executable(example_block_loops loops.c)
target_link_libraries(example_block_loops PRIVATE Perfwright::block)
pw_sanitize(example_block_loops)
pw_register_test(block_example COMMAND example_block_loops $<TARGET_FILE:example_block_loops> main)
set_tests_properties(block_example PROPERTIES PASS_REGULAR_EXPRESSION "main at 0x[0-9a-f]+: [0-9]")
