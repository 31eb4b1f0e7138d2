pw_add_scenarios(report FILES test_report.py)
pw_add_scenarios(query FILES test_query.py)
pw_add_scenarios(compare FILES test_diff.py test_merge.py)
