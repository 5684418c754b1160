scalescope_test(support SOURCES files_test.cpp json_test.cpp text_test.cpp LINK scalescope_support)
