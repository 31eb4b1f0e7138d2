add_executable(bench_accel_speed EXCLUDE_FROM_ALL speed.c)
target_link_libraries(bench_accel_speed PRIVATE pw_accel)
pw_add_benchmark(accel DEPENDS bench_accel_speed
                 COMMAND ${PW_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/bench.py" $<TARGET_FILE:bench_accel_speed>)
