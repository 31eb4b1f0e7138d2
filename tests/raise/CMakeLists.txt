if(NOT TARGET pw_raise)
  return()
endif()
pw_add_scenarios(raise_styles FILES test_styles.py)
