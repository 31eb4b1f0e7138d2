# Perfwright's build. Each folder under src, examples, tests and bench describes itself.
cmake_minimum_required(VERSION 3.25)
project(Perfwright VERSION 0.1.0 LANGUAGES C CXX ASM)

option(PW_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PW_WERROR "Treat compiler warnings as errors" OFF)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

include(cmake/Settings.cmake)
include(cmake/Targets.cmake)
include(cmake/Testing.cmake)
include(cmake/Install.cmake)

# The last two come last since they use whichever subsystems could be built.
pw_add_folders(src FIRST base LAST advise cli)
pw_add_folders(examples)
pw_add_folders(tests FIRST support)
pw_add_folders(bench)
pw_install_package_files()
