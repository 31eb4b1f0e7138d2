# `make bench-block`: the accuracy and speed of the throughput model, beside llvm-mca.
if(NOT TARGET pw_block)
  return()
endif()

pw_add_benchmark(block COMMAND ${PW_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/run.py"
                 DEPENDS perfwright-block-command)
