// One process's capture, with all that the steps of the diagnosis share.

#ifndef TFLEAK_REPORT_ANALYSIS_STUDY_H_
#define TFLEAK_REPORT_ANALYSIS_STUDY_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "capture/reader.h"
#include "report/analysis/causes.h"
#include "report/analysis/ledger.h"
#include "report/analysis/pipelines.h"
#include "report/analysis/stacks.h"
#include "report/analysis/window.h"
#include "report/model.h"

namespace tfleak {

class Study {
 public:
  Study(const Capture& capture, const Stacks& stacks, Window judged);

  const Capture& capture;
  const Stacks& stacks;
  const Window window;
  std::vector<StagePath> stages;  // Indexed like Capture::stages.

  // The rest is about contexts, by their number in the capture.
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the constructor sets it.
  const Ledger& ledger() const { return *ledger_; }
  uint32_t context_count() const { return capture.contexts.size(); }
  const Cause& CauseOf(uint32_t context) const { return *causes_[context]; }
  uint32_t StageOf(uint32_t context) const { return stage_of_[context]; }  // Indexes `stages`.
  // The Python stack whose line is to blame: for what a tf.data stage keeps, the one that built it.
  uint32_t BlamedStack(uint32_t context) const;
  std::optional<Kernel> KernelOf(uint32_t context) const;
  std::optional<DatasetStage> DatasetOf(uint32_t context) const;
  // The device's pool; empty for host memory.
  std::string_view DeviceOf(uint32_t context) const;
  // Whether its blocks are the job's own on the host: not a pool's reserve, nor an import's.
  bool Counts(uint32_t context) const;
  bool IsMapping(uint32_t context) const;

  // A figure of the points, at each point of the window.
  Series Gauge(uint64_t PointRecord::*field) const;
  // The mean gap between samples of small blocks; 0 if every block was recorded.
  double grain() const { return grain_; }

 private:
  void AcquitBuffers();
  Evidence EvidenceOf(uint32_t context) const;
  Facts FindFacts(const std::vector<Evidence>& evidence) const;
  bool KeepsRising(const Series& counter) const;

  std::vector<uint32_t> stage_of_;
  std::optional<Ledger> ledger_;
  std::vector<const Cause*> causes_;
  double grain_ = 0;
};

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_STUDY_H_
