#include "tests/probes/import/nsight/export.h"

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <utility>

namespace scalescope::test {

std::string database_of(std::string_view statements, int page_bytes) {
  std::string text =
      "PRAGMA page_size = " + std::to_string(page_bytes) + "; BEGIN;" + std::string(statements) + ";COMMIT";
  for (const int64_t process : {1, 2}) {
    const std::string mark = "P" + std::to_string(process);
    for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at))
      text.replace(at, mark.size(), std::to_string((int64_t{1} << 48) + ((100 + process) << 24)));
  }
  sqlite3* handle = nullptr;
  sqlite3_open(":memory:", &handle);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> owner(handle, sqlite3_close);
  if (sqlite3_exec(handle, text.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
    throw std::runtime_error(sqlite3_errmsg(handle));
  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes(sqlite3_serialize(handle, "main", &size, 0),
                                                              sqlite3_free);
  return {bytes.get(), bytes.get() + size};
}

std::string export_of(std::string_view statements, int page_bytes) {
  std::string text = R"(
    CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
    CREATE TABLE NVTX_EVENTS (globalTid, start, end, text, eventType DEFAULT 59, textId, binaryData);
    CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (globalTid, start, end, nameId, correlationId, eventClass DEFAULT 0);
    CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (globalPid, start, end, demangledName, correlationId,
      deviceId DEFAULT 0, streamId DEFAULT 7, gridX DEFAULT 4, gridY DEFAULT 3, gridZ DEFAULT 2);
    INSERT INTO StringIds VALUES (1, 'cudaLaunchKernel_v7000'), (2, 'gemm'), (3, 'ncclDevKernel_AllReduce(Args)'),
      (4, 'cudaStreamWaitEvent_v3020'), (5, 'cudaEventRecord_v3020'), (6, 'cudaStreamSynchronize_v3020'),
      (7, 'cudaEventQuery_v3020'), (8, 'cudaMemcpy_v3020'), (9, 'void scale<float>(ncclComm*)');)";
  text += statements;
  for (const auto& [mark, insertion] :
       {std::pair<std::string_view, std::string_view>{
            "RANGES", "INSERT INTO NVTX_EVENTS (globalTid, start, end, text) VALUES"},
        {"CALLS",
         "INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME (globalTid, start, end, nameId, correlationId) VALUES"},
        {"KERNELS",
         "INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL (globalPid, start, end, demangledName, correlationId, "
         "deviceId, streamId) VALUES"}}) {
    for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at))
      text.replace(at, mark.size(), insertion);
  }
  return database_of(text, page_bytes);
}

}  // namespace scalescope::test
