// What is known of each context of a capture, whatever the loop: its memory, line, kernel and
// stage. Contexts are given by their number in the capture.

#ifndef TFLEAK_REPORT_ANALYSIS_CONTEXTS_H_
#define TFLEAK_REPORT_ANALYSIS_CONTEXTS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "capture/reader.h"
#include "report/analysis/pipelines.h"
#include "report/analysis/stacks.h"
#include "report/model.h"

namespace tfleak {

class Contexts {
 public:
  Contexts(const Capture& capture, const Stacks& stacks);
  Contexts(const Contexts&) = delete;
  Contexts& operator=(const Contexts&) = delete;

  const Capture& capture;
  const Stacks& stacks;
  std::vector<StagePath> stages;  // Indexed like Capture::stages.

  uint32_t size() const { return capture.contexts.size(); }
  const StagePath& PathOf(uint32_t context) const { return stages[stage_of_[context]]; }
  uint32_t StageOf(uint32_t context) const { return stage_of_[context]; }  // Indexes `stages`.
  void SetStage(uint32_t context, uint32_t stage) { stage_of_[context] = stage; }
  // The Python stack whose line is to blame: for what a tf.data stage keeps, the one that built it.
  uint32_t BlamedStack(uint32_t context) const;
  // That line. A notebook's cell that is run again has the same one.
  std::pair<std::string_view, int> LineOf(uint32_t context) const;
  std::optional<Kernel> KernelOf(uint32_t context) const;
  std::optional<DatasetStage> DatasetOf(uint32_t context) const;
  Clues CluesOf(uint32_t context) const;
  bool IsMapping(uint32_t context) const {
    const Domain domain = capture.contexts[context].domain;
    return domain == Domain::kMapping || domain == Domain::kSharedMapping;
  }

  // Contexts share a fate if the same call of the user's made them in the same part of TensorFlow.
  // Such a family has a number, from 0.
  const std::vector<uint32_t>& families() const { return families_; }

  // The devices, such as "GPU:0", each with the name of its pool.
  const std::map<std::string, std::string>& devices() const { return devices_; }
  // Empty for the host.
  const std::string& DeviceOf(uint32_t context) const { return *device_of_[context]; }
  // Whether its blocks are the job's own in that memory, and not a pool's reserve.
  bool IsIn(uint32_t context, const std::string& device) const;

 private:
  std::vector<uint32_t> stage_of_;
  std::vector<uint32_t> callers_;  // Python stacks.
  std::vector<uint32_t> families_;
  std::map<std::string, std::string> devices_;
  std::vector<const std::string*> device_of_;
};

// "GPU:0" for the pools "GPU_0_bfc" and "gpu_async_0"; any other name as it is.
std::string DeviceName(std::string_view pool);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_CONTEXTS_H_
