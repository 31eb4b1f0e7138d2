# `make bench-pmu`: the counting code on an emulated PMU. The script builds the two programs for
# the emulated machine; they are named here so that the linters see them.
add_library(pmu_programs OBJECT EXCLUDE_FROM_ALL init.c loops.c)

pw_add_benchmark(pmu COMMAND ${PW_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/pmu.py")
