pw_add_test(gpu_parts SOURCES test_parts.c LIBRARIES pw_record)
pw_add_scenarios(gpu_findings FILES test_findings.py)
pw_add_scenarios(gpu_jobs FILES test_jobs.py test_matching.py test_sources.py)

if(NOT TARGET pw_module_cuda)
  return()
endif()

# A stand-in for the driver and CUPTI, under their names, and a program that plays scenes on it.
add_library(gpu_stand_in_devices SHARED replay/devices.c)
set_target_properties(gpu_stand_in_devices PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_include_directories(gpu_stand_in_devices SYSTEM PUBLIC "${PW_CUDA_INCLUDE}" "${PW_CUPTI_INCLUDE}")
add_library(gpu_stand_in_nvml SHARED replay/nvml.c)
set_target_properties(gpu_stand_in_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
target_link_libraries(gpu_stand_in_nvml PRIVATE gpu_stand_in_devices)
add_library(gpu_stand_in SHARED replay/driver.c replay/sampling.c)
set_target_properties(gpu_stand_in PROPERTIES OUTPUT_NAME cupti SOVERSION 13)
target_link_libraries(gpu_stand_in PUBLIC gpu_stand_in_devices Threads::Threads ${CMAKE_DL_LIBS})
add_executable(gpu_scenes replay/scenes.c)
target_compile_options(gpu_scenes PRIVATE -g -O1 -fno-inline)
target_link_libraries(gpu_scenes PRIVATE gpu_stand_in)
add_dependencies(gpu_scenes gpu_stand_in_nvml)

add_library(gpu_autograd MODULE replay/autograd.c)
target_link_libraries(gpu_autograd PRIVATE gpu_stand_in)
add_library(gpu_capture MODULE replay/capture.c)
add_executable(gpu_play replay/play.c)
target_link_libraries(gpu_play PRIVATE ${CMAKE_DL_LIBS})

pw_add_scenarios(gpu_replay FILES test_replay.py)

# The module's own threads, under ThreadSanitizer; tests/inject/channel says why it takes setarch.
if(NOT PW_SANITIZE)
  add_library(gpu_races_module MODULE)
  pw_configure_target(gpu_races_module SOURCES "${PROJECT_SOURCE_DIR}/src/inject/agent/cuda/*.c")
  add_executable(gpu_races replay/scenes.c replay/counting_agent.c)
  set_target_properties(gpu_races PROPERTIES ENABLE_EXPORTS ON)
  foreach(target IN ITEMS gpu_races gpu_races_module)
    target_link_libraries(${target} PUBLIC gpu_stand_in)
    target_compile_options(${target} PRIVATE -fsanitize=thread -O1)
    target_link_options(${target} PRIVATE -fsanitize=thread)
  endforeach()
  pw_register_test(gpu_races ONCE COMMAND env PERFWRIGHT_PC_SAMPLING=serialized
                   "CUDA_INJECTION64_PATH=$<TARGET_FILE:gpu_races_module>" sh -c
                   "setarch -R true && exec setarch -R \"$0\" \"$@\" || exec \"$0\" \"$@\""
                   $<TARGET_FILE:gpu_races> threads 20000)
endif()
