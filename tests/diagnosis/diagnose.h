#pragma once

#include "reports/report.h"
#include "tests/diagnosis/planted_jobs.h"

namespace scalescope::test {

/// What the analysis says of a job, from its trace as it is and with our own range names taken out.
struct Diagnoses {
  reports::Run named;
  reports::Run stripped;
};
Diagnoses diagnose(const PlantedJob& planted);

/// A healthy job has no finding. Otherwise the top finding is a planted fault, with its culprits; of two
/// faults it is the costlier one, unless that costs less than twice the other.
bool is_right(const PlantedJob& planted, const reports::Run& run);

}  // namespace scalescope::test
