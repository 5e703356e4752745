// What the wrappers of the calls that run ops do around the real call.

#ifndef TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_STEP_H_
#define TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_STEP_H_

#include <atomic>
#include <cstdint>
#include <string_view>

#include "capture/hot_path.h"
#include "interpose/hooks/between_passes.h"
#include "interpose/recording/recorder.h"
#include "interpose/system/raw_memory.h"

namespace tfleak {

inline std::atomic<bool> tensorflow_was_called;

// Lasts for one call that runs ops. Calls made on behalf of such a call, as by py_function or
// from_generator, are no steps of the program's loop.
class StepScope {
 public:
  StepScope(std::string_view op, uintptr_t dataset_handle) : outer_(this_thread.labels) {
    if (TFLEAK_RARELY(!tensorflow_was_called.load(std::memory_order_relaxed)))
      tensorflow_was_called = true;
    Labels& labels = this_thread.labels;
    is_step_ =
        labels.step_frame <= AddressOf(this) && labels.kernel_count == 0 && labels.stage == 0;
    if (is_step_) labels.step_frame = AddressOf(this);
    if (const RecorderLock recorder; recorder) {
      labels.dataset = recorder->labeller().DatasetBehind(dataset_handle);
      if (TFLEAK_USUALLY(is_step_)) {
        begun_ = recorder->Step(op);
      } else {
        labels.step_op = recorder->catalog().Intern(op);
      }
      recorder_ = recorder.get();
    }
    if (begun_.between != 0) ActBetweenIterations(begun_.between);
  }

  StepScope(const StepScope&) = delete;
  StepScope& operator=(const StepScope&) = delete;

  ~StepScope() {
    Labels& labels = this_thread.labels;
    const bool forked = recorder_ != CurrentRecorder();
    labels.step_frame = is_step_ ? 0 : outer_.step_frame;
    labels.step_op = is_step_ || forked ? 0 : outer_.step_op;
    labels.dataset = is_step_ || forked ? 0 : outer_.dataset;
    if (is_step_ && recorder_ != nullptr && !forked) recorder_->labeller().EndCall();
  }

  // The call only found the end of the data, so the pass that it began is none.
  void RetractPass() const {
    if (begun_.loop == 0) return;
    if (const RecorderLock recorder; recorder.get() == recorder_)
      recorder->RetractPass(begun_.loop);
  }

 private:
  struct Outer {
    explicit Outer(const Labels& labels)
        : step_frame(labels.step_frame), step_op(labels.step_op), dataset(labels.dataset) {}
    uintptr_t step_frame;
    uint32_t step_op;
    uint32_t dataset;
  };

  Outer outer_;
  Recorder* recorder_ = nullptr;
  BegunPass begun_{};
  bool is_step_;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_STEP_H_
