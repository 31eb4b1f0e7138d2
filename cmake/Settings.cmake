# Compiler settings, and a build folder laid out like an installation so that it is usable in place.
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN;$ORIGIN/..;$ORIGIN/../lib")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
endif()
# Assertions stay on in every kind of build.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_CXX_FLAGS_RELWITHDEBINFO "-O2 -g")

set(PW_BIN_DIR "${PROJECT_BINARY_DIR}/bin")
set(PW_LIB_DIR "${PROJECT_BINARY_DIR}/lib")
set(PW_MODULE_DIR "${PROJECT_BINARY_DIR}/lib/perfwright")
file(MAKE_DIRECTORY "${PW_MODULE_DIR}" "${PROJECT_BINARY_DIR}/share")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/data" "${PROJECT_BINARY_DIR}/share/perfwright" SYMBOLIC)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-Wformat=2;-Wno-format-nonliteral>"
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wno-missing-field-initializers>")
if(PW_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Werror>")
endif()
add_link_options(LINKER:--as-needed)
include_directories("${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")

set(PW_SANITIZER_FLAGS -fsanitize=address,undefined -fno-sanitize-recover=all -Og -g1)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  # This warning is reliable only when optimising fully, as the plain build does.
  list(APPEND PW_SANITIZER_FLAGS -Wno-maybe-uninitialized)
endif()
if(PW_LEAN)
  # Undefined behaviour traps, and AddressSanitizer prints the stack. The data for the usual messages
  # is several megabytes, which every process would relocate, and then scan for leaks.
  list(APPEND PW_SANITIZER_FLAGS -fsanitize-undefined-trap-on-error)
endif()
