add_executable(bench_make_trace EXCLUDE_FROM_ALL make_trace.c)
add_executable(bench_make_runs EXCLUDE_FROM_ALL make_runs.c)
target_link_libraries(bench_make_trace PRIVATE pw_base)
target_link_libraries(bench_make_runs PRIVATE pw_store)

pw_add_benchmark(store
  COMMAND ${PW_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/store_bench.py"
          $<TARGET_FILE:bench_make_trace> $<TARGET_FILE:bench_make_runs>
  DEPENDS bench_make_trace bench_make_runs)
