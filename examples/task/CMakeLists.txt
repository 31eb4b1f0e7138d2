# Programs for the data-flow runtime, each of which checks its own result.
if(NOT TARGET pw_task)
  return()
endif()

set(names bitonic cholesky jacobi kmeans seidel shifting)
list(TRANSFORM names APPEND .c OUTPUT_VARIABLE sources)
add_library(task_examples STATIC ${sources} example.c tiles.c)
target_include_directories(task_examples PUBLIC .)
target_link_libraries(task_examples PUBLIC m)

foreach(name IN LISTS names)
  add_executable(task_example_${name} main.c)
  target_compile_definitions(task_example_${name} PRIVATE EXAMPLE=${name}_example)
  target_link_libraries(task_example_${name} PRIVATE task_examples perfwright-task)
  set_target_properties(task_example_${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()

add_executable(task_example_fibonacci fibonacci.c)
target_link_libraries(task_example_fibonacci PRIVATE perfwright-task)
set_target_properties(task_example_fibonacci PROPERTIES OUTPUT_NAME fibonacci)

list(TRANSFORM names PREPEND task_example_)
add_custom_target(task_example_programs DEPENDS ${names} task_example_fibonacci)
