# The IR, tactics, passes and back ends, which need no heavy library.
pw_add_library(pw_compiler HEAVY SOURCES ir/*.c tactics/*.c passes/*.c backends/*.c LIBRARIES pw_base m)
