pw_add_library(pw_accel LIBRARIES pw_base pw_crossbar_model)
pw_add_public_library(accel FROM pw_accel DESCRIPTION "Predicts a kernel's time on accelerators")

add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(trace)
