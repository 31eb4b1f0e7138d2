if(NOT TARGET perfwright-view-command)
  return()
endif()

foreach(name make_trace scan_trace)
  add_executable(view_${name} EXCLUDE_FROM_ALL)
  pw_configure_target(view_${name} SOURCES ${name}.c LIBRARIES pw_store)
endforeach()
pw_add_benchmark(view DEPENDS perfwright-view-command view_make_trace view_scan_trace
                 COMMAND ${PW_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/bench.py")
