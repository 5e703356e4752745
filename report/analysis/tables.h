// The growth in one loop by kernel, tf.data stage, line, module, keeper and stack.

#ifndef TFLEAK_REPORT_ANALYSIS_TABLES_H_
#define TFLEAK_REPORT_ANALYSIS_TABLES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "report/analysis/growth.h"
#include "report/model.h"

namespace tfleak {

// A context's part in the growth of one memory.
struct Share {
  uint32_t context;
  double bytes;  // Gained during the loop.
  double rate;
};

// The figures are those of the findings: rates from the same point, and garbage at the rate that it
// arrives and the size of its peak.
std::vector<Share> SharesOf(const Profile& profile, const Growth& growth,
                            const std::string& device);

std::vector<GroupRow> ByKernel(const Contexts& contexts, const std::vector<Share>& shares);
std::vector<GroupRow> ByLine(const Contexts& contexts, const std::vector<Share>& shares);

// Fills in the tables, frames and pipelines. Only the tables by keeper and stack include
// `on_devices`.
void FillTables(const Profile& profile, const std::vector<Share>& on_host,
                const std::vector<Share>& on_devices, ProcessReport& report);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_TABLES_H_
