// The wording that the terminal and the page share. Results are raw bytes, still to be escaped.

#ifndef TFLEAK_REPORT_RENDER_PHRASES_H_
#define TFLEAK_REPORT_RENDER_PHRASES_H_

#include <string>

#include "report/model.h"

namespace tfleak {

// "Leak: 600 kB per iteration (95% interval: 580 kB to 620 kB)".
std::string Headline(const ProcessReport& process);

// How much and how fast: "600 kB per iteration (580 kB to 620 kB), 120 MB in all".
std::string GrowthPhrase(const Finding& finding);

// What an iteration is: "400 iterations of train.py:24, 12 ms each; the first 40 are warm-up".
std::string LoopPhrase(const Iterations& iterations);

// How RSS changed and, if it still grows, when memory runs out.
std::string MemoryPhrase(const ProcessReport& process);

// The smallest leak that the run would have caught; empty unless the verdict is healthy.
std::string SensitivityPhrase(const ProcessReport& process);

// "pid 4242", or with a rank "worker:1 on node7, pid 4242". `with_host` names the host regardless.
std::string ProcessLabel(const ProcessId& id, bool with_host = false);

// "exit status 0", "killed: SIGKILL", "still running".
std::string EndingPhrase(const ProcessReport& process);

// FileAndLine without the folders: "train.py:24".
std::string BaseNameAndLine(const Location& location);

// "MatMul (node dense/MatMul)". The node is left out where it only repeats the op.
std::string KernelPhrase(const Kernel& kernel);

// "made by Map, held by Cache".
std::string StagePhrase(const DatasetStage& dataset);

// "GPU_0_bfc: leak, 1 kB per iteration (900 B to 1.1 kB), 400 kB in use".
std::string DevicePhrase(const Device& device);

// The finding that the first screen explains. Null where the verdict blames nothing.
const Finding* MainFinding(const ProcessReport& process);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_PHRASES_H_
