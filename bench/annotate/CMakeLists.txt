# `make bench-annotate`: what an annotation costs.
add_executable(annotate_cost EXCLUDE_FROM_ALL cost.c)
target_link_libraries(annotate_cost Perfwright::annotate)

pw_add_benchmark(annotate COMMAND ${PW_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/annotate.py"
                 DEPENDS annotate_cost)
