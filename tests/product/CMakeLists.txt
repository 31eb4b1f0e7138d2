pw_add_scenarios(commands FILES test_commands.py)
pw_add_scenarios(installed ONCE FILES test_installed.py)
pw_add_scenarios(manual ONCE FILES test_manual.py)
