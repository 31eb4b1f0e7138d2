if(CMOCKA_FOUND)
  pw_add_library(pw_test_support STANDALONE LIBRARIES pw_base PkgConfig::CMOCKA)
  target_include_directories(pw_test_support PUBLIC "${PROJECT_SOURCE_DIR}/tests")
endif()
