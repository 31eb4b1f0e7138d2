# The kinds of target that the product is made of. CONTRIBUTING.md says when to use which.

# pw_add_folders(PARENT [FIRST ...] [LAST ...])
# Adds every folder of `parent` that has a CMakeLists.txt.
function(pw_add_folders parent)
  cmake_parse_arguments(ARG "" "" "FIRST;LAST" ${ARGN})
  set(root "${PROJECT_SOURCE_DIR}/${parent}")
  file(GLOB folders CONFIGURE_DEPENDS RELATIVE "${root}" "${root}/*/CMakeLists.txt")
  list(TRANSFORM folders REPLACE "/CMakeLists.txt" "")
  list(REMOVE_ITEM folders "" ${ARG_FIRST} ${ARG_LAST})
  foreach(folder IN LISTS ARG_FIRST folders ARG_LAST)
    add_subdirectory("${root}/${folder}")
  endforeach()
endfunction()

# Puts `target` under the sanitizers in a PW_SANITIZE build.
function(pw_sanitize target)
  if(PW_SANITIZE)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${PW_SANITIZER_FLAGS}>")
    target_link_options(${target} PUBLIC ${PW_SANITIZER_FLAGS})
  endif()
endfunction()

# Settings common to all product code. SOURCES may hold patterns, and defaults to *.c.
# NO_SANITIZE is for code that is loaded into other programs.
function(pw_configure_target target)
  cmake_parse_arguments(ARG "NO_SANITIZE" "" "SOURCES;LIBRARIES" ${ARGN})
  if(NOT ARG_SOURCES)
    set(ARG_SOURCES *.c)
  endif()
  foreach(source IN LISTS ARG_SOURCES)
    if(source MATCHES "\\*")
      file(GLOB source CONFIGURE_DEPENDS "${source}")
    endif()
    target_sources(${target} PRIVATE ${source})
  endforeach()
  target_link_libraries(${target} PUBLIC ${ARG_LIBRARIES})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
  if(PW_LEAN)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:-g1>")
  endif()
  if(NOT ARG_NO_SANITIZE)
    pw_sanitize(${target})
  endif()
endfunction()

# pw_add_library(NAME [HEAVY] [STANDALONE] [NO_SANITIZE] [SOURCES ...] [LIBRARIES ...])
# A static library of the product. Commands link every one that they use, except that only
# separate commands see a HEAVY one, and none sees a STANDALONE one.
function(pw_add_library target)
  cmake_parse_arguments(ARG "HEAVY;STANDALONE" "" "" ${ARGN})
  add_library(${target} STATIC)
  pw_configure_target(${target} ${ARG_UNPARSED_ARGUMENTS})
  if(ARG_HEAVY)
    set_property(GLOBAL APPEND PROPERTY PW_HEAVY_LIBRARIES ${target})
  elseif(NOT ARG_STANDALONE)
    set_property(GLOBAL APPEND PROPERTY PW_LIGHT_LIBRARIES ${target})
  endif()
endfunction()

# Installs a target, which has the same search path for libraries where it is built. Otherwise CMake
# would pad that path with empty entries, and the loader takes each for the working folder.
function(pw_install_target target)
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                        INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${target} ${ARGN})
endfunction()

# pw_add_module(NAME [NO_SANITIZE] [SOURCES ...] [LIBRARIES ...])
# lib/perfwright/NAME.so, loaded on demand (see base/files/paths.h). The target is pw_module_NAME.
function(pw_add_module name)
  set(target pw_module_${name})
  add_library(${target} MODULE)
  pw_configure_target(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY "${PW_MODULE_DIR}")
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
  pw_install_target(${target} LIBRARY DESTINATION lib/perfwright)
endfunction()

# pw_add_public_library(NAME FROM STATIC_TARGET DESCRIPTION TEXT)
# libperfwright-NAME.so, with its pkg-config file and the CMake target Perfwright::NAME. It exports
# what include/perfwright/NAME.h declares between `#pragma GCC visibility push(default)` and `pop`.
function(pw_add_public_library name)
  cmake_parse_arguments(ARG "" "FROM;DESCRIPTION" "" ${ARGN})
  set(target perfwright-${name})
  add_library(${target} SHARED $<TARGET_OBJECTS:${ARG_FROM}>)
  add_library(Perfwright::${name} ALIAS ${target})
  target_link_libraries(${target} PRIVATE ${ARG_FROM})
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
  target_include_directories(${target} INTERFACE $<INSTALL_INTERFACE:include>)
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C EXPORT_NAME ${name} SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY "${PW_LIB_DIR}")
  pw_install_target(${target} EXPORT Perfwright LIBRARY DESTINATION lib)
  set_property(GLOBAL PROPERTY PW_HAS_PUBLIC_LIBRARY ON)

  set(pkgconfig_file "${PW_LIB_DIR}/pkgconfig/${target}.pc")
  configure_file("${PROJECT_SOURCE_DIR}/cmake/library.pc.in" "${pkgconfig_file}" @ONLY)
  install(FILES "${pkgconfig_file}" DESTINATION lib/pkgconfig)
endfunction()

# pw_add_benchmark(NAME COMMAND ... [DEPENDS ...])
# What `make bench-NAME` runs, in the build folder, with the variables that tests have.
function(pw_add_benchmark name)
  cmake_parse_arguments(ARG "" "" "COMMAND;DEPENDS" ${ARGN})
  add_custom_target(bench-${name} USES_TERMINAL VERBATIM
                    COMMAND ${CMAKE_COMMAND} -E env ${PW_TEST_ENVIRONMENT}
                            "PYTHONPATH=${PROJECT_SOURCE_DIR}/bench/support" ${ARG_COMMAND}
                    WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  add_dependencies(bench-${name} perfwright ${ARG_DEPENDS})
endfunction()
