// The tables of the text report. Each is empty when it would have no row.

#ifndef TFLEAK_REPORT_RENDER_TEXT_TABLES_H_
#define TFLEAK_REPORT_RENDER_TEXT_TABLES_H_

#include <string>
#include <vector>

#include "report/model.h"
#include "report/render/text.h"

namespace tfleak {

// The first `limit` rows, and how many were left out. `by` is not kStack or kPeak.
std::string GroupTable(const std::vector<GroupRow>& rows, GroupBy by, size_t limit);

// The first `limit` rows of `process.by_stack`, each with its stacks.
std::string StackTable(const ProcessReport& process, size_t limit, bool color);

// What a memory held at one moment: the first `limit` parts.
std::string PartsTable(const std::vector<Finding>& parts, size_t limit);

// The growth of RSS over the whole loop, part by part.
std::string RssTable(const std::vector<TimelinePoint>& timeline);

// The bytes that each stage made and holds.
std::string PipelineTable(const Pipeline& pipeline);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_TEXT_TABLES_H_
