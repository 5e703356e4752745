#include "interpose/hooks/between_passes.h"

#include <malloc.h>

#include <cerrno>

#include "interpose/hooks/python/stop.h"
#include "interpose/keepers/search.h"
#include "interpose/recording/pending_calls.h"
#include "interpose/recording/recorder.h"

namespace tfleak {

void ActBetweenIterations(unsigned between) {
  const int error = errno;
  if ((between & kStartThread) != 0) StartFileThread();
  if ((between & kTrim) != 0) malloc_trim(0);
  if ((between & kSearch) != 0) {
    SearchForKeepers(SearchOccasion::kPassBegan);
    RequestSetup(kRunFirstAtExit);
  }
  if ((between & kStop) != 0) StopCountedLoop((between & kSpareOpenFiles) != 0);
  errno = error;
}

void StartFileThread() {
  if (Recorder* recorder = CurrentRecorder()) recorder->output().StartThread();
}

}  // namespace tfleak
