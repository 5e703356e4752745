// A capture's stacks with their names, and what they mean: whose line it is, and which clues to a
// cause they hold.

#ifndef TFLEAK_REPORT_ANALYSIS_STACKS_H_
#define TFLEAK_REPORT_ANALYSIS_STACKS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "capture/python_files.h"
#include "capture/reader.h"
#include "report/model.h"
#include "symbolize/clues.h"
#include "symbolize/symbolizer.h"

namespace tfleak {

// Stacks are given by their nodes in the capture.
class Stacks {
 public:
  Stacks(const Capture& capture, Symbolizer& symbolizer);

  // Indexed like Capture::frames.
  const std::vector<Frame>& frames() const { return frames_; }
  // Innermost first.
  std::vector<uint32_t> FrameNumbers(uint32_t stack) const;
  std::vector<Frame> Frames(uint32_t stack) const;

  // The innermost frame of the user's own code, or else of a package that is no framework; or 0.
  uint32_t UserFrame(uint32_t stack) const;
  std::optional<Location> LocationOf(uint32_t stack) const;
  SourceExcerpt SourceAt(const Location& location) const;

  Clues CluesOf(uint32_t stack) const { return nodes_[stack].clues; }
  bool InUserFunction(uint32_t stack) const { return nodes_[stack].scope.is_transient(); }
  bool IsImport(uint32_t stack) const { return nodes_[stack].is_import; }
  // The innermost frame outside the C and C++ libraries, which only pass requests on; or null.
  const Frame* Requester(uint32_t native_stack) const;

  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  // What holds for the stack that ends at a node.
  struct Node {
    Clues clues = 0;
    uint32_t user_frame = 0;
    uint32_t package_frame = 0;
    UserScope scope;
    bool is_import = false;
  };

  void NameFrames();
  void SummariseNodes();

  const Capture& capture_;
  Symbolizer& symbolizer_;
  std::vector<Frame> frames_;
  std::vector<Node> nodes_;
  std::vector<std::string> warnings_;
};

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_STACKS_H_
