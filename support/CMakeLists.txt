scalescope_library(support
  SOURCES files.cpp host.cpp json_file.cpp json_object.cpp modules.cpp plain_text.cpp suggest.cpp text.cpp
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
