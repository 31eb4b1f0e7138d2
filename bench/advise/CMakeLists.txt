if(TARGET pw_advise)
  pw_add_benchmark(advise COMMAND ${PW_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/advise_bench.py"
                   DEPENDS perfwright-advise-command pw_module_agent pw_module_advise-blas)
endif()
