// The JSON of TensorFlow and JAX, through to the report.

#include "tests/fuzz/support/harness.h"
#include "tests/fuzz/support/traces.h"
#include "tests/probes/import/tensorflow/profiles.h"

namespace scalescope::fuzz {

std::vector<std::string> seeds() {
  using namespace test;
  std::vector<std::string> profiles;
  for (const std::string& step :
       {on(python, "train 1", 0, 900, R"("step_num":"1")"),
        on(python, "EagerExecute", 0, 900, R"("eager_op":"__inference_train_step_3")"),
        on(python, "PjitFunction(update)", 0, 900), on(steps, "0", 0, 900, R"("group_id":"0")")}) {
    profiles.push_back(profile_of(
        {step, on(consumer, "IteratorGetNextOp::DoCompute", 10, 300, R"("group_id":"0")"),
         on(producer, "InstantiatedCapturedFunction::Run", 20, 5, R"("id":"-7")"),
         on(pool, "ExecutorState::Process", 30, 90, R"("id":"-7")"),
         on(pool, "ExecutorState::Process", 400, 400), on(pool, "a/b:WriteScalarSummary", 500, 90),
         on(launcher, "cuLaunchKernel", 410, 5, R"("correlation_id":"4")"),
         on(pool, "MemoryAllocation", 420, 0, R"("allocator_name":"GPU_1_bfc","peak_bytes_in_use":"9")"),
         on(stream, "ncclKernel", 430, 50, R"("correlation_id":"4","kernel_details":"grid:5,2,1")"),
         on(stream, "MemcpyD2D", 490, 5, R"("memcpy_details":"kind_src:pageable size:8 dest:0")")}));
  }
  return profiles;
}

void feed(std::string_view bytes) {
  explain_file(scratch_file(bytes));
}

}  // namespace scalescope::fuzz
