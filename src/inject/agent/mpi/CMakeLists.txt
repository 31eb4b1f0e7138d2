# The library that is preloaded into the ranks of an MPI job. It is built without any MPI.
# The few parts of base that it needs are compiled here, since pw_base may be sanitized.
set(base_sources containers/array.c containers/map.c error.c memory.c)
list(TRANSFORM base_sources PREPEND "${PROJECT_SOURCE_DIR}/src/base/")
pw_add_module(mpi_tracer NO_SANITIZE SOURCES *.c ${base_sources} LIBRARIES ${CMAKE_DL_LIBS})
# A wrapper takes more arguments than it was given, so it must never reuse their places.
target_compile_options(pw_module_mpi_tracer PRIVATE -O2 -flto=auto -fno-optimize-sibling-calls)
# Only the first of several partitions would see the directive in newer_symbols.h.
target_link_options(pw_module_mpi_tracer PRIVATE -flto=auto LINKER:-z,now,-z,defs
                    $<$<C_COMPILER_ID:GNU>:-flto-partition=one>)
set_target_properties(pw_module_mpi_tracer PROPERTIES INSTALL_RPATH "")
pw_make_preloadable(mpi_tracer)
