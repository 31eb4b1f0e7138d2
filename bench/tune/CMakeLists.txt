# `make bench-tune`: model-guided search against random search.
add_executable(tune_replay EXCLUDE_FROM_ALL replay.c)
target_link_libraries(tune_replay pw_tune)

pw_add_benchmark(tune COMMAND ${PW_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/tune.py"
                 DEPENDS tune_replay tune_tiled tune_solver)
