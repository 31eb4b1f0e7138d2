# The library that is preloaded into profiled programs. It needs libc alone, starts before every
# other library, and binds at once, since lazy binding in a signal handler takes a large stack.
# Every program maps it, which is quicker with two segments than with four.
pw_add_module(agent NO_SANITIZE
              SOURCES *.c signals/*.c languages/*.c jit/*.c ../unwind/*.c ../channel/*.c ../cpython/*.c)
# It moves signal frames, which a shadow stack forbids, so it must not be marked as fit for one.
target_compile_options(pw_module_agent PRIVATE -O2 -U_FORTIFY_SOURCE -fcf-protection=branch)
# It rebinds its own imports as it starts (binding.c), so they stay writable.
target_link_options(pw_module_agent PRIVATE
                    LINKER:-z,now,-z,norelro,-z,initfirst,-z,defs,-z,noseparate-code)
set_target_properties(pw_module_agent PROPERTIES INSTALL_RPATH "")

add_library(pw_agent_unversioned SHARED link/unversioned.c)
target_include_directories(pw_agent_unversioned PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_options(pw_agent_unversioned PRIVATE -nostdlib LINKER:-soname,ld-linux-x86-64.so.2)
set_target_properties(pw_agent_unversioned PROPERTIES NO_SONAME ON)

pw_add_library(pw_agent_link STANDALONE NO_SANITIZE
               SOURCES link/next.c link/redirect.c ../unwind/image.c ../unwind/table.c)
target_compile_options(pw_agent_link PRIVATE -O2 -U_FORTIFY_SOURCE
                       "SHELL:-include inject/agent/link/newer_symbols.h")

# LD_PRELOAD names such a module as ${PLATFORM}/NAME.so, so that it does no harm where a static
# program passes the variable on. Only glibc expands that: musl finds no file and says nothing, and
# a 32-bit glibc finds an empty library. An older glibc can load it too (link/next.h).
function(pw_make_preloadable name)
  target_link_libraries(pw_module_${name} PRIVATE pw_agent_link)
  add_dependencies(pw_module_${name} pw_agent_unversioned)
  target_compile_options(pw_module_${name} PRIVATE "SHELL:-include inject/agent/link/newer_symbols.h")
  target_link_options(pw_module_${name} PRIVATE LINKER:--no-as-needed
                      $<TARGET_FILE:pw_agent_unversioned>)
  foreach(platform IN ITEMS x86_64 haswell xeon_phi)
    add_custom_command(TARGET pw_module_${name} POST_BUILD
      COMMAND "${CMAKE_COMMAND}" -E make_directory "${PW_MODULE_DIR}/${platform}"
      COMMAND "${CMAKE_COMMAND}" -E create_symlink ../${name}.so
              "${PW_MODULE_DIR}/${platform}/${name}.so")
  endforeach()
  add_custom_command(TARGET pw_module_${name} POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${PW_MODULE_DIR}/i686"
    COMMAND "${CMAKE_C_COMPILER}" -m32 -shared -nostdlib -x c /dev/null
            -o "${PW_MODULE_DIR}/i686/${name}.so")
endfunction()

pw_make_preloadable(agent)
foreach(platform IN ITEMS x86_64 haswell xeon_phi i686)
  install(DIRECTORY "${PW_MODULE_DIR}/${platform}" DESTINATION lib/perfwright)
endforeach()

add_subdirectory(cuda)
add_subdirectory(heap)
add_subdirectory(jit/intel)
add_subdirectory(mpi)
add_subdirectory(openmp)
add_subdirectory(tasks)
add_subdirectory(waits)
