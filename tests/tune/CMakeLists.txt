# Search spaces and strategies, and `tune` on scripts.
pw_add_test(tune_search SOURCES search.c LIBRARIES pw_tune)
pw_add_scenarios(tune FILES test_tune.py)
