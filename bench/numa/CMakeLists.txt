# `make bench-numa`: locality on a real kernel under QEMU, and on a large simulated machine.
# Small cases of both are tests, so these programs are always built.
if(NOT TARGET pw_task)
  return()
endif()

add_executable(numa_simulate simulate.c)
target_link_libraries(numa_simulate PRIVATE pw_task_simulator task_examples)
pw_sanitize(numa_simulate)

# What runs in the guest, which the sanitized build leaves out.
if(PW_SANITIZE)
  return()
endif()
add_executable(numa_init init.c)
target_link_options(numa_init PRIVATE -static)
add_library(numa_audit MODULE audit.c)
target_link_libraries(numa_audit PRIVATE pw_base)
set_target_properties(numa_audit PROPERTIES PREFIX "" OUTPUT_NAME audit)

pw_add_benchmark(numa COMMAND ${PW_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/bench_numa.py"
                 DEPENDS numa_simulate numa_init numa_audit task_example_programs)
