// The part of a capture that is judged: the points at which iterations began.

#ifndef TFLEAK_REPORT_ANALYSIS_WINDOW_H_
#define TFLEAK_REPORT_ANALYSIS_WINDOW_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "capture/reader.h"
#include "report/analysis/stacks.h"
#include "report/analysis/trend.h"
#include "report/model.h"

namespace tfleak {

struct Window {
  std::vector<uint32_t> points;  // Index Capture::points. May be empty.
  Series x;                      // Iterations finished at each.
  size_t warm = 0;               // The first point after warm-up.
  Iterations iterations;
  // Whether the loop's variables die with a function, so that garbage at exit proves nothing.
  bool in_function = false;
  std::string too_short;  // If no verdict is possible: why, and what to change.

  size_t size() const { return points.size(); }
  double Span(size_t from) const { return from < size() ? x.back() - x[from] : 0; }
};

// Uses the marks named `loop_name` if that is given, else the chosen loop, else time.
Window ChooseWindow(const Capture& capture, const Stacks& stacks, const std::string& loop_name);

// The loop by which another run of the program was judged, if this one recorded enough of it.
std::optional<Window> WindowOfSameLoop(const Capture& capture, const Stacks& stacks,
                                       const Iterations& other_run);

// Of the user's loops that ran before or after `chosen`, the one in which live memory rose most,
// if that was by enough to matter.
enum class Side { kBefore, kAfter };
std::optional<Window> GrowingNeighbour(const Capture& capture, const Stacks& stacks,
                                       const Window& chosen, Side side);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_WINDOW_H_
