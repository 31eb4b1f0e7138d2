# Presents an OpenMP program's tasks to a task tool (runtime/task/tool.h), through OMPT.
file(GLOB llvm_includes /usr/lib/llvm-*/lib/clang/*/include /usr/lib*/clang/*/include)
find_file(PW_OMPT_HEADER omp-tools.h HINTS ${llvm_includes})
if(NOT PW_OMPT_HEADER)
  message(STATUS "omp-tools.h (libomp-dev) is missing: OpenMP tasks will not be traced")
  return()
endif()
# Its own folder is full of Clang's versions of the standard headers.
configure_file("${PW_OMPT_HEADER}" include/omp-tools.h COPYONLY)

# The few parts of base that it needs are compiled here, since pw_base may be sanitized.
set(base_sources containers/array.c containers/map.c error.c memory.c)
list(TRANSFORM base_sources PREPEND "${PROJECT_SOURCE_DIR}/src/base/")
pw_add_module(openmp NO_SANITIZE SOURCES *.c ${base_sources} LIBRARIES ${CMAKE_DL_LIBS})
target_include_directories(pw_module_openmp SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/include")
target_link_options(pw_module_openmp PRIVATE LINKER:-z,defs)

pw_add_module(gomp_guard NO_SANITIZE SOURCES guard/*.c LIBRARIES ${CMAKE_DL_LIBS})
# Its adapters rely on tail calls.
target_compile_options(pw_module_gomp_guard PRIVATE -O2)
set_target_properties(pw_module_gomp_guard PROPERTIES INSTALL_RPATH "")
pw_make_preloadable(gomp_guard)
add_dependencies(pw_module_openmp pw_module_gomp_guard)
