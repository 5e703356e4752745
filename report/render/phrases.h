// The wording that the terminal and the page share. Results are raw bytes, still to be escaped.

#ifndef TFLEAK_REPORT_RENDER_PHRASES_H_
#define TFLEAK_REPORT_RENDER_PHRASES_H_

#include <optional>
#include <string>

#include "report/model.h"

namespace tfleak {

// "Leak: 600 kB per pass of train.py:24 (step)".
std::string Headline(const ProcessReport& process);

// "per pass of train.py:27 (fold)", "per request to server.py:12", "per cell".
std::string PerPass(const Iterations& loop);

// "the loop at train.py:27 (fold)".
std::string LoopName(const Iterations& loop);

// "1 pass", "400 passes".
std::string Passes(int64_t count);

// "600 kB per pass (95% interval: 580 kB to 620 kB)".
std::string RatePhrase(const Rate& rate);

// "histories (list, 5 items, 1 more per pass), at train.py:15".
std::string KeeperPhrase(const KeptBy& kept_by);

// The way from a root to the keeper, and on from it to the blocks: "> History > .model Sequential".
std::string PathPhrase(const Keeper& keeper, size_t begin, size_t end);

// "67.1 MB for Sigmoid at train.py:14 on GPU:0", then the pool's state if it is known.
std::string FailurePhrase(const Failure& failure);

// The host's limit, or a device's.
std::optional<int64_t> LimitOf(const ProcessReport& process, const std::string& device);

// How much and how fast: "600 kB per pass (95% interval: 580 kB to 620 kB), 120 MB in all".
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

// "GPU:0: leak, 1 kB per pass, 400 kB of 15 GB in use.", and what nvidia-smi shows if that differs.
std::string DevicePhrase(const Device& device);

// The finding that the first screen explains. Null where the verdict blames nothing.
const Finding* MainFinding(const ProcessReport& process);

// Libraries' classes go by their last name, as in a user's code.
std::string ShortType(const std::string& type);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_PHRASES_H_
