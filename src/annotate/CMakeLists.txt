# Annotations: the library that programs link, the module that `record` has it load, and the code
# that turns their notes into slices.
pw_add_library(pw_annotate STANDALONE NO_SANITIZE SOURCES library/*.c)
pw_add_public_library(annotate FROM pw_annotate
                      DESCRIPTION "Regions, iterations, counters and metadata for Perfwright")

pw_add_module(annotations NO_SANITIZE SOURCES recorded/*.c)

pw_add_library(pw_annotations LIBRARIES pw_store pw_base m)
add_dependencies(pw_annotations pw_module_annotations)
