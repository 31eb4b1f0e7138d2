# Perfwright's build. Each folder under src, examples, tests and bench describes itself.
cmake_minimum_required(VERSION 3.25)
project(Perfwright VERSION 0.2.0 LANGUAGES C CXX ASM)

option(PW_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PW_LEAN "Build and start faster, with less detail for a debugger or a failure's message" OFF)
option(PW_WERROR "Treat compiler warnings as errors" OFF)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

include(cmake/Settings.cmake)
include(cmake/Targets.cmake)
include(cmake/Testing.cmake)
include(cmake/Install.cmake)

# From the lowest layer up, since a layer uses whichever parts of those below could be built.
add_subdirectory(src/base)
foreach(layer IN ITEMS runtime inject run measure explain predict)
  pw_add_folders(src/${layer})
endforeach()
pw_add_folders(src/act LAST advise)
add_subdirectory(src/cli)
add_subdirectory(python)

pw_add_folders(examples)
pw_add_folders(tests FIRST support)
foreach(layer IN ITEMS runtime inject run measure explain predict act)
  pw_add_folders(tests/${layer})
endforeach()
pw_add_folders(bench)
pw_install_package_files()
