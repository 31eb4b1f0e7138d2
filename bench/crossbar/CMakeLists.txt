pw_add_benchmark(crossbar COMMAND ${PW_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/bench.py"
                 DEPENDS perfwright-compile-command)
