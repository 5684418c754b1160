scalescope_library(import_staging SOURCES fingerprint.cpp staged_file.cpp PUBLIC scalescope_import PRIVATE external::isal)
