// Prints the libcupti that the engine would take in a process that has loaded none.

#include <cstdio>

#include "probes/cupti/find_library.h"

int main() try { std::puts(scalescope::cupti::find_library_for_engine().c_str()); } catch (...) {
  return 1;
}
