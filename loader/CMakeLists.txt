scalescope_library(loader SOURCES choose_run.cpp results.cpp PUBLIC scalescope_reports PRIVATE scalescope_import)
