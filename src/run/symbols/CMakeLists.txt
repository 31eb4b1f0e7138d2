pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET GLOBAL libdw libelf libdeflate liblzma)
find_library(PW_IBERTY_LIBRARY NAMES iberty_pic iberty REQUIRED)

pw_add_library(pw_symbols SOURCES *.c debug/*.c
               LIBRARIES pw_provenance pw_unwind pw_store pw_base PkgConfig::LIBDW
               ${PW_IBERTY_LIBRARY})
