# The learned throughput model. OpenBLAS is loaded only when training starts.
find_library(PW_ZYDIS_LIBRARY Zydis)
find_path(PW_ZYDIS_HEADERS Zydis/Zydis.h)
pkg_check_modules(BLOCK_LIBRARIES IMPORTED_TARGET libelf zlib)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" OR NOT PW_ZYDIS_LIBRARY OR NOT PW_ZYDIS_HEADERS
   OR NOT BLOCK_LIBRARIES_FOUND)
  return()
endif()

pw_add_library(pw_block HEAVY SOURCES */*.c x86/*/*.c LIBRARIES pw_symbols pw_base ${PW_ZYDIS_LIBRARY}
               PkgConfig::BLOCK_LIBRARIES Threads::Threads ${CMAKE_DL_LIBS} m)
target_include_directories(pw_block SYSTEM PUBLIC ${PW_ZYDIS_HEADERS})
# These let loops be vectorised, and change no result.
target_compile_options(pw_block PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math)
# Only full optimisation keeps a tile in registers, which matters most under the sanitizers.
set_source_files_properties(x86/vector/kernels_avx2.c PROPERTIES COMPILE_OPTIONS "-O2;-mavx2;-mfma")
set_source_files_properties(x86/vector/kernels_avx512.c PROPERTIES COMPILE_OPTIONS
                            "-O2;-mavx512f;-mfma;-mprefer-vector-width=512")

# A sanitizer would make system calls in the child that may make none.
set_source_files_properties(measure/trial.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)

pw_add_public_library(block FROM pw_block DESCRIPTION "A learned throughput model for x86-64 code")
