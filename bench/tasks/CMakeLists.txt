# `make bench-tasks`: what a task costs, here and on other runtimes.
if(NOT TARGET pw_task)
  return()
endif()

add_executable(stencil_perfwright EXCLUDE_FROM_ALL main.c perfwright.c)
target_link_libraries(stencil_perfwright PRIVATE perfwright-task)

# The peers may be installed after the build was configured, so the driver compiles them.
pw_add_benchmark(tasks COMMAND ${PW_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/bench_tasks.py"
                 DEPENDS stencil_perfwright pw_module_agent pw_module_task_trace)
