# Event names, plans, fusion, and `count` on programs that know their true counts.
pw_add_test(counter_events SOURCES events.c LIBRARIES pw_counters)
pw_add_test(counter_fusion SOURCES fusion.c LIBRARIES pw_counters)
pw_add_test(counter_hybrid SOURCES hybrid.c
            LIBRARIES pw_counters -Wl,--wrap=pw_pmu_cpus_of,--wrap=pw_perf_open)
pw_add_test(counter_saved SOURCES saved.c LIBRARIES pw_counters pw_advise)

# Breakpoints need addresses that are the same in every run.
add_executable(watched watched.c)
target_link_libraries(watched Perfwright::annotate Perfwright::task Threads::Threads)
target_link_options(watched PRIVATE -no-pie)

find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  add_executable(watched_openmp openmp.c)
  target_link_libraries(watched_openmp OpenMP::OpenMP_C)
  target_link_options(watched_openmp PRIVATE -no-pie)
endif()

pw_add_scenarios(count FILES test_count.py)
