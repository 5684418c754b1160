#pragma once

// Hears a program's NVTX ranges by filling NVTX's own tables, which needs neither CUPTI nor a GPU. Each
// shared object that uses NVTX has tables of its own, and offers them to the injected library.

#include "probes/nvtx/host_slice.h"

namespace scalescope::nvtx {

/// Gets each range as it ends, on its own thread, with `thread` not yet filled in.
using RangeSink = void (*)(HostSlice&& range);

/// Takes the argument of InitializeInjectionNvtx2. False if its tables are not as expected.
bool listen(void* get_export_table, RangeSink sink);
/// Takes the argument of InitializeInjectionNvtxExtension. False for any extension but that for payloads.
bool listen_to_extension(void* module_info);

}  // namespace scalescope::nvtx
