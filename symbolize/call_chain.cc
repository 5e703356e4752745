#include "symbolize/call_chain.h"

#include <algorithm>

#include "symbolize/python_code.h"

namespace tfleak {
namespace {

struct Call {
  std::string_view method;
  int line;
};

std::vector<Call> CallsOf(std::string_view code, const std::vector<std::string>& methods) {
  std::vector<Call> calls;
  int line = 1;
  for (size_t at = 0; at < code.size(); ++at) {
    if (code[at] == '\n') ++line;
    if (code[at] != '.') continue;
    const auto called = std::find_if(methods.begin(), methods.end(), [&](const std::string& name) {
      return code.substr(at + 1, name.size() + 1) == name + "(";
    });
    if (called != methods.end()) calls.push_back({*called, line});
  }
  return calls;
}

}  // namespace

int FindCallInChain(std::string_view source, const std::vector<std::string>& methods,
                    size_t index) {
  const std::vector<Call> calls = CallsOf(WithoutStringsAndComments(source), methods);
  size_t longest = 0;
  int line = 0;
  for (size_t at = 0; at < calls.size(); ++at) {
    if (calls[at].method != methods[index]) continue;
    size_t before = 0;
    while (before < std::min(at, index) &&
           calls[at - before - 1].method == methods[index - before - 1]) {
      ++before;
    }
    size_t onward = 1;
    while (at + onward < calls.size() && index + onward < methods.size() &&
           calls[at + onward].method == methods[index + onward]) {
      ++onward;
    }
    if (before + onward == longest && calls[at].line != line) line = 0;
    if (before + onward > longest) line = calls[at].line;
    longest = std::max(longest, before + onward);
  }
  return line;
}

}  // namespace tfleak
