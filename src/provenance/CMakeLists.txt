if(NOT EXISTS "${PROJECT_SOURCE_DIR}/src/store/CMakeLists.txt")
  return()
endif()
pw_add_library(pw_provenance LIBRARIES pw_store pw_base)
