// What each context held at each point of the window, and how sure the samples make that.

#ifndef TFLEAK_REPORT_ANALYSIS_LEDGER_H_
#define TFLEAK_REPORT_ANALYSIS_LEDGER_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "capture/reader.h"
#include "report/analysis/trend.h"
#include "report/analysis/window.h"
#include "report/model.h"

namespace tfleak {

// Blocks of one context that the window's points `birth` up to, and not including, `death` see.
// A cohort whose blocks die is written as the whole cohort living for ever, less a part of it, plus
// that part living until its death; so sizes and variances can be negative, and only sums count.
struct Cohort {
  uint32_t birth;
  uint32_t death;  // The size of the window if they outlive it.
  double bytes;
  double variance;
  bool garbage;  // They waited for Python's cycle collector.
};

enum class Part { kAll, kKept, kGarbage };

// A sum of cohorts.
class Tally {
 public:
  Tally(const Window& window, size_t from);

  void Add(const std::vector<Cohort>& cohorts, Part part);

  // Changes since the first point.
  Series Levels() const;
  // The slope from `from` on, with its 95% interval. `grain` is the mean gap between samples.
  Rate RateWithInterval(double grain) const;
  double sampling_variance() const { return std::max(variance_, 0.0); }

 private:
  const Window& window_;
  size_t from_;
  Series reach_;  // How much of the slope a byte adds that appears at each point.
  Series steps_;
  double variance_ = 0;
};

class Ledger {
 public:
  // `kinds` puts contexts that are alike into one class, numbered from 0. Where no collection came
  // late enough to tell which survivors are garbage, each class is judged by the last one that did.
  // Blocks of `scratch` contexts count only if more than one point sees them.
  Ledger(const Capture& capture, const Window& window, const std::vector<uint32_t>& kinds,
         const std::vector<bool>& scratch);

  const std::vector<Cohort>& Of(uint32_t context) const { return cohorts_[context]; }

  // Whether some full collection showed what part of the growth is garbage.
  bool garbage_is_known() const { return garbage_is_known_; }

 private:
  std::vector<std::vector<Cohort>> cohorts_;
  bool garbage_is_known_ = false;
};

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_LEDGER_H_
