#include "report/compare/growth.h"

#include <algorithm>
#include <functional>

namespace tfleak {
namespace {

using Reader = std::function<double(const TimelinePoint&)>;

Reader ReaderOf(Gauge gauge) {
  return [gauge](const TimelinePoint& point) {
    if (gauge == Gauge::kRss) return static_cast<double>(point.rss_bytes);
    if (gauge == Gauge::kDevices) return static_cast<double>(point.device_bytes);
    int64_t bytes = point.live_bytes;
    if (gauge != Gauge::kLive) bytes -= point.garbage_bytes;
    if (gauge == Gauge::kReachableAndMapped) bytes += point.parts.mappings;
    return static_cast<double>(bytes);
  };
}

double At(const std::vector<TimelinePoint>& timeline, const Reader& read, int64_t iteration) {
  const auto next =
      std::partition_point(timeline.begin(), timeline.end(),
                           [&](const TimelinePoint& point) { return point.iteration < iteration; });
  if (next == timeline.end()) return read(timeline.back());
  if (next == timeline.begin()) return read(*next);
  const TimelinePoint& previous = *(next - 1);
  const double share = static_cast<double>(iteration - previous.iteration) /
                       static_cast<double>(next->iteration - previous.iteration);
  return read(previous) + share * (read(*next) - read(previous));
}

std::vector<double> Values(const std::vector<TimelinePoint>& timeline, Gauge gauge, int64_t first,
                           int64_t last) {
  const Reader read = ReaderOf(gauge);
  std::vector<double> values = {At(timeline, read, first)};
  for (const TimelinePoint& point : timeline) {
    if (point.iteration > first && point.iteration < last) values.push_back(read(point));
  }
  values.push_back(At(timeline, read, last));
  return values;
}

}  // namespace

double Gain(const std::vector<TimelinePoint>& timeline, Gauge gauge, int64_t first, int64_t last) {
  const Reader read = ReaderOf(gauge);
  return At(timeline, read, last) - At(timeline, read, first);
}

double Rise(const std::vector<TimelinePoint>& timeline, Gauge gauge, int64_t first, int64_t last) {
  const std::vector<double> values = Values(timeline, gauge, first, last);
  double lowest = values.front();
  double rise = 0;
  for (const double value : values) {
    lowest = std::min(lowest, value);
    rise = std::max(rise, value - lowest);
  }
  return rise;
}

double PeakRss(const std::vector<TimelinePoint>& timeline, int64_t last) {
  const std::vector<double> values = Values(timeline, Gauge::kRss, 0, last);
  return *std::max_element(values.begin(), values.end());
}

double SecondsEach(const std::vector<TimelinePoint>& timeline, int64_t first, int64_t last) {
  const Reader seconds = [](const TimelinePoint& point) { return point.seconds; };
  if (last <= first) return 0;
  return (At(timeline, seconds, last) - At(timeline, seconds, first)) /
         static_cast<double>(last - first);
}

}  // namespace tfleak
