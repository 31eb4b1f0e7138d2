pw_add_test(view_queries SOURCES test_queries.c LIBRARIES pw_test_runs)
if(NOT TARGET perfwright-view-command)
  return()
endif()

add_executable(view_make_runs)
pw_configure_target(view_make_runs SOURCES make_runs.c LIBRARIES pw_store)
pw_add_scenarios(view_server FILES test_server.py test_answers.py)
pw_register_test(view_browser ONCE COMMAND "${PROJECT_SOURCE_DIR}/web/test/run")
