if(TARGET pw_raise)
  pw_add_benchmark(raise COMMAND ${PW_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/bench.py"
                   DEPENDS perfwright-raise-command)
endif()
