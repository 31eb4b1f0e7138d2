# The kinds of test. A test labelled `once` is left out of the run under sanitizers.
enable_testing()

# The system's interpreter is the one that sees the distribution's pytest.
find_program(PW_PYTHON python3 HINTS /usr/bin)
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
cmake_path(SET PW_SHARED_DIR NORMALIZE "${PROJECT_SOURCE_DIR}/../shared")

set(PW_TEST_ENVIRONMENT
    "PERFWRIGHT=${PW_BIN_DIR}/perfwright"
    "DEBUGINFOD_URLS="
    "PW_BUILD_DIR=${PROJECT_BINARY_DIR}"
    "PW_SOURCE_DIR=${PROJECT_SOURCE_DIR}"
    "PW_SHARED_DIR=${PW_SHARED_DIR}"
    "PW_SANITIZE=$<BOOL:${PW_SANITIZE}>"
    "PYTHONDONTWRITEBYTECODE=1")
if(PW_SANITIZE)
  # LeakSanitizer can misjudge where a loaded module's thread-local data lies, and crash at exit.
  # SIGILL is how a lean build reports undefined behaviour.
  list(APPEND PW_TEST_ENVIRONMENT "ASAN_OPTIONS=intercept_tls_get_addr=0:handle_sigill=1")
endif()

# pw_register_test(NAME [ONCE] [SERIAL] COMMAND ...)
# Any command as a test. Status 77 means skipped. A SERIAL test has the machine to itself.
function(pw_register_test name)
  cmake_parse_arguments(ARG "ONCE;SERIAL" "" "COMMAND" ${ARGN})
  add_test(NAME ${name} COMMAND ${ARG_COMMAND})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${PW_TEST_ENVIRONMENT}" TIMEOUT 600
                       SKIP_RETURN_CODE 77 RUN_SERIAL ${ARG_SERIAL})
  if(ARG_ONCE)
    set_tests_properties(${name} PROPERTIES LABELS once)
  endif()
endfunction()

# pw_add_test(NAME [ONCE] [SERIAL] [NO_SANITIZE] SOURCES ... LIBRARIES ...)
# A cmocka program, the target test_NAME, linked with tests/support.
function(pw_add_test name)
  cmake_parse_arguments(ARG "ONCE;SERIAL" "" "" ${ARGN})
  if(NOT CMOCKA_FOUND)
    return()
  endif()
  list(FILTER ARGN INCLUDE REGEX "^(ONCE|SERIAL)$")
  add_executable(test_${name})
  pw_configure_target(test_${name} ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(test_${name} PUBLIC PkgConfig::CMOCKA)
  if(NOT "NO_SANITIZE" IN_LIST ARG_UNPARSED_ARGUMENTS)
    target_link_libraries(test_${name} PUBLIC pw_test_support)
  endif()
  pw_register_test(${name} ${ARGN} COMMAND test_${name})
endfunction()

# pw_add_scenarios(NAME [ONCE] [SERIAL] FILES ...)
# pytest files that drive the built commands, with the fixtures of tests/conftest.py.
function(pw_add_scenarios name)
  cmake_parse_arguments(ARG "" "" "FILES" ${ARGN})
  list(TRANSFORM ARG_FILES PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
  pw_register_test(${name} ${ARG_UNPARSED_ARGUMENTS} COMMAND ${PW_PYTHON} -m pytest ${ARG_FILES})
endfunction()
