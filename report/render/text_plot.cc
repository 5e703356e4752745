#include "report/render/text_plot.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "report/units.h"

namespace tfleak {
namespace {

constexpr int kWidth = 66;
constexpr int kLabelWidth = 9;
// A lower ceiling would magnify the noise of a flat run into a slope.
constexpr double kLowestCeiling = 2e6;

struct Column {
  double live = 0;
  double rss = 0;
};

Column Growth(const TimelinePoint& point, const TimelinePoint& first) {
  return {static_cast<double>(point.live_bytes),
          static_cast<double>(point.rss_bytes - first.rss_bytes)};
}

// Each column holds the highest value in its span, so that no saw-tooth falls between columns.
std::vector<Column> Resample(const std::vector<TimelinePoint>& timeline) {
  const TimelinePoint& first = timeline.front();
  const auto span = static_cast<double>(timeline.back().iteration - first.iteration);
  const auto position = [&](size_t i) {
    return static_cast<double>(timeline[i].iteration - first.iteration) * kWidth / span;
  };
  std::vector<Column> columns(kWidth);
  size_t next = 1;
  for (int x = 0; x < kWidth; ++x) {
    const auto raise = [&column = columns[x]](Column value) {
      column = {std::max(column.live, value.live), std::max(column.rss, value.rss)};
    };
    for (; next + 1 < timeline.size() && position(next) < x + 1; ++next) {
      raise(Growth(timeline[next], first));
    }
    const Column from = Growth(timeline[next - 1], first);
    const Column to = Growth(timeline[next], first);
    const double gap = position(next) - position(next - 1);
    const double share = gap > 0 ? (x + 1 - position(next - 1)) / gap : 1;
    raise({from.live + share * (to.live - from.live), from.rss + share * (to.rss - from.rss)});
  }
  return columns;
}

}  // namespace

std::string TrendPlot(const std::vector<TimelinePoint>& timeline, int height) {
  if (timeline.empty() || timeline.back().iteration <= timeline.front().iteration) return "";
  const std::vector<Column> columns = Resample(timeline);
  double ceiling = kLowestCeiling;
  for (const Column& column : columns) ceiling = std::max({ceiling, column.live, column.rss});

  std::string plot;
  for (int row = height; row > 0; --row) {
    const bool labelled = row == height || row * 2 == height;
    std::string line = absl::StrFormat("%*s |", kLabelWidth,
                                       labelled ? "+" + FormatBytes(ceiling * row / height) : "");
    const double level = ceiling * (row - 0.5) / height;
    for (const Column& column : columns) {
      line += column.live >= level ? '#' : column.rss >= level ? ':' : ' ';
    }
    absl::StrAppend(&plot, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  absl::StrAppendFormat(&plot, "%*s +%s\n", kLabelWidth, "0", std::string(kWidth, '-'));
  absl::StrAppendFormat(&plot, "%*s  %-20s%-24s%22s\n", kLabelWidth, "",
                        FormatCount(timeline.front().iteration), "# live bytes   : RSS",
                        "iteration " + FormatCount(timeline.back().iteration));
  return plot;
}

}  // namespace tfleak
