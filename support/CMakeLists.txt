scalescope_library(support
  SOURCES files.cpp host.cpp json_file.cpp json_object.cpp modules.cpp shell.cpp plain_text.cpp suggest.cpp text.cpp
          unfinished.cpp
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE Threads::Threads)
