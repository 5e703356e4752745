// Each run of a notebook's cell has a file name of its own, and so contexts of its own. What a
// search saw of one run holds for the others.

#ifndef TFLEAK_REPORT_KEEPERS_TWINS_H_
#define TFLEAK_REPORT_KEEPERS_TWINS_H_

#include <cstdint>
#include <vector>

#include "capture/reader.h"

namespace tfleak {

// For each context, the first that is the same but for the run of a cell. Mostly that is itself.
std::vector<uint32_t> FirstTwins(const Capture& capture);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_KEEPERS_TWINS_H_
