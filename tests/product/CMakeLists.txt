pw_add_scenarios(commands FILES test_commands.py)
pw_add_scenarios(installed ONCE FILES test_installed.py)
pw_add_scenarios(manual ONCE FILES test_manual.py)
pw_add_scenarios(stored_files FILES test_stored_files.py)
