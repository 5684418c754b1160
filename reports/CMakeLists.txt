# Each layer uses only those before it.
scalescope_library(report_model SOURCES model/*.cpp model/json/*.cpp PUBLIC scalescope_trace)

scalescope_library(dependencies
  SOURCES analysis/steps/*.cpp analysis/steps/unmarked/*.cpp analysis/dependencies/*.cpp
  PUBLIC scalescope_report_model)
scalescope_library(ledger SOURCES analysis/ledger/*.cpp analysis/topology/*.cpp PUBLIC scalescope_dependencies)
scalescope_library(replay SOURCES analysis/replay/*.cpp PUBLIC scalescope_ledger)
scalescope_library(causes
  SOURCES analysis/scaling/*.cpp analysis/causes/*.cpp analysis/causes/shared/*.cpp
  PUBLIC scalescope_replay)
scalescope_library(analysis
  SOURCES analysis/counters/*.cpp analysis/what_if/*.cpp analysis/*.cpp
  PUBLIC scalescope_causes)

scalescope_library(compare SOURCES compare/*.cpp PUBLIC scalescope_ledger)
scalescope_library(timings SOURCES estimate/reading/*.cpp PUBLIC scalescope_support)
scalescope_library(estimate SOURCES estimate/*.cpp PUBLIC scalescope_causes scalescope_timings)
file(READ present/html/page.js script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS present/html/page.js)
configure_file(present/html/script.cpp.in script.cpp @ONLY)
scalescope_library(present SOURCES present/*/*.cpp ${CMAKE_CURRENT_BINARY_DIR}/script.cpp PUBLIC scalescope_compare)
scalescope_library(open SOURCES open/*.cpp PUBLIC scalescope_analysis PRIVATE scalescope_import)
scalescope_library(query SOURCES query/*.cpp PUBLIC scalescope_open PRIVATE scalescope_present external::sqlite simdjson::simdjson)
