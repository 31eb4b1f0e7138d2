# A program with regions, iterations, a counter and metadata.
add_executable(annotated annotated.c)
target_link_libraries(annotated Perfwright::annotate m)
