if(NOT TARGET pw_block)
  return()
endif()

pw_add_test(block_analysis SOURCES test_analysis.c samples.c LIBRARIES pw_block)
pw_add_test(block_network SOURCES test_network.c samples.c LIBRARIES pw_block)
pw_add_test(block_weights SOURCES test_weights.c samples.c LIBRARIES pw_block)
pw_add_test(block_accuracy SOURCES test_accuracy.c LIBRARIES pw_block)
pw_add_scenarios(block_commands FILES test_predict.py test_measure.py test_train.py)
