// SQLite exports of Nsight Systems, through to the report.

#include "tests/fuzz/support/harness.h"
#include "tests/fuzz/support/traces.h"
#include "tests/probes/import/nsight/export.h"

namespace scalescope::fuzz {

std::vector<std::string> seeds() {
  return {test::export_of(R"(
    RANGES (P1, 0, 9e17, 'step 1'), (P1, 1, 3, 'aten::mm, seq = 1'), (P2, 0, 900, 'ProfilerStep#1');
    INSERT INTO NVTX_EVENTS VALUES (P1, 5, 9, 'ncclAllReduce', 59, NULL,
      x'0100000000000000050000010000000018000000000000002000000000000000070000000000000000040000000000000000000000000000'),
      (P2, 0, NULL, 'MPI Rank 1', 39, NULL, NULL), (P2, 4000000000000000000, NULL, 'iter 1', 34, NULL, NULL);
    CALLS (P1, 0, 1, 1, 1), (P1, 2, 3, 5, 2), (P1, 4, 5, 4, 3), (P1, 6, 7, 1, 4), (P1, 22, 99, 6, 6), (P2, 6, 7, 1, 4);
    KERNELS (P1, 10, 50, 2, 1, 0, 7), (P1, 50, 90, 3, 4, 0, 20), (P2, 40, 3000000000000000000, 3, 4, 1, 20);
    CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, end, globalPid, deviceId, bytes, copyKind, srcKind, correlationId);
    INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (92, 95, P1, 0, 4000000000000000000, 2, 0, 6);
    CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION (globalPid, deviceId, streamId, correlationId, syncType, eventId);
    INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION VALUES (P1, 0, 20, 3, 2, 9), (P1, 0, 20, 6, 3, 9);
    CREATE TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT (globalPid, deviceId, streamId, correlationId, eventId);
    INSERT INTO CUPTI_ACTIVITY_KIND_CUDA_EVENT VALUES (P1, 0, 7, 2, 9))")};
}

void feed(std::string_view bytes) {
  if (!bytes.starts_with("NVIDIA")) explain_file(scratch_file(bytes));  // A report would start nsys.
}

}  // namespace scalescope::fuzz
