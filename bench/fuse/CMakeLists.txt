# `make bench-fuse`: fusing against its baselines, on events counted by hardware breakpoints.
find_package(OpenMP COMPONENTS C)
if(NOT OpenMP_C_FOUND OR NOT TARGET pw_task)
  return()
endif()

foreach(name records particles)
  add_executable(fuse_${name} EXCLUDE_FROM_ALL ${name}.c)
  target_link_options(fuse_${name} PRIVATE -no-pie)
endforeach()
target_link_libraries(fuse_records pw_task pw_base m)
target_link_libraries(fuse_particles OpenMP::OpenMP_C pw_base m)

add_executable(fuse_million EXCLUDE_FROM_ALL million.c)
target_link_libraries(fuse_million pw_counters)

pw_add_benchmark(fuse COMMAND ${PW_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/fuse.py"
                 DEPENDS fuse_records fuse_particles fuse_million)
if(TARGET pw_module_openmp)
  add_dependencies(bench-fuse pw_module_openmp)
endif()
