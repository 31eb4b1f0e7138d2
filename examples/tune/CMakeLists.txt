# Two programs to tune, each with its tuning file beside it in the build folder.
foreach(name tiled solver)
  add_executable(tune_${name} ${name}.c)
  set_target_properties(tune_${name} PROPERTIES OUTPUT_NAME ${name})
  target_compile_options(tune_${name} PRIVATE -O3)
  target_link_libraries(tune_${name} Perfwright::annotate m)
  configure_file(${name}.yaml ${name}.yaml COPYONLY)
endforeach()
