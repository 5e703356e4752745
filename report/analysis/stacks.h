// A capture's stacks with their names, and what they mean: whose line it is, and which clues to a
// cause they hold.

#ifndef TFLEAK_REPORT_ANALYSIS_STACKS_H_
#define TFLEAK_REPORT_ANALYSIS_STACKS_H_

#include <cstdint>
#include <map>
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
  // `own` names packages and folders that count as the user's code, though they are installed.
  Stacks(const Capture& capture, Symbolizer& symbolizer, std::vector<std::string> own = {});

  // Indexed like Capture::frames.
  const std::vector<Frame>& frames() const { return frames_; }
  // Innermost first.
  std::vector<uint32_t> FrameNumbers(uint32_t stack) const;
  std::vector<Frame> Frames(uint32_t stack) const;

  // The innermost frame of the user's own code, or else of a package that is no framework; or 0.
  uint32_t UserFrame(uint32_t stack) const;
  std::optional<Location> LocationOf(uint32_t stack) const;
  SourceExcerpt SourceAt(const Location& location) const;
  // The one line there, without its indentation and comment; empty if it is unknown.
  std::string CodeAt(const Location& location) const;
  // How the file of `loop` uses the last part of a keeper's name; nothing if that cannot be told.
  std::optional<NameUse> UseOf(const Keeper& keeper, const Location& loop) const;
  // The line of `file` that binds that name, as seen from `stack`; 0 if there is none.
  int DefinitionOf(const Keeper& keeper, const std::string& file,
                   const std::vector<Frame>& stack) const;
  // Where `file` calls `methods[index]` as part of that chain; 0 if that is not clear.
  int LineOfCall(const std::vector<std::string>& methods, size_t index,
                 const std::string& file) const;
  // The frame's file; the same for a notebook's cell that is run again under a new number.
  std::string_view SourceIdentity(uint32_t frame) const;
  bool IsOwnPackage(std::string_view file) const;
  // Whether the innermost frame is the user's own.
  bool IsUsers(uint32_t stack) const { return frames_[capture_.nodes[stack].frame].user; }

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
  void NameCells();
  void SummariseNodes();
  std::vector<std::string> LaunchedPackages() const;
  std::string PathOf(const std::string& file) const;
  int64_t StartSeconds() const;

  const Capture& capture_;
  Symbolizer& symbolizer_;
  std::vector<std::string> own_;
  std::vector<FileOwner> owners_;  // Indexed like `frames_`.
  std::map<std::pair<std::string, int>, std::string> cell_lines_;
  std::vector<Frame> frames_;
  std::vector<Node> nodes_;
  std::vector<std::string> warnings_;
};

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_STACKS_H_
