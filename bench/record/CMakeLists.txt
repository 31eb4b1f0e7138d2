add_executable(record_probe EXCLUDE_FROM_ALL probe.c)
pw_add_benchmark(record DEPENDS record_probe
                 COMMAND ${PW_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/bench.py"
                         $<TARGET_FILE:record_probe>)
