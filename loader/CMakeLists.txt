scalescope_library(loader SOURCES choose_run.cpp recorded_command.cpp results.cpp PUBLIC scalescope_reports PRIVATE scalescope_import)
