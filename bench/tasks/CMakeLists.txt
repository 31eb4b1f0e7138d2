# `make bench-tasks`: what a task costs, here and on other runtimes.
if(NOT TARGET pw_task)
  return()
endif()

set(programs)
function(add_stencil name source)
  add_executable(stencil_${name} EXCLUDE_FROM_ALL main.c ${source})
  target_link_libraries(stencil_${name} PRIVATE ${ARGN})
  set(programs ${programs} stencil_${name} PARENT_SCOPE)
endfunction()

add_stencil(perfwright perfwright.c perfwright-task)
add_stencil(libgomp openmp.c -fopenmp)
target_compile_options(stencil_libgomp PRIVATE -fopenmp)

# These peers may be installed after the build was configured, so the driver builds them.
pw_add_benchmark(tasks COMMAND ${PW_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/run.py"
                 DEPENDS ${programs})
