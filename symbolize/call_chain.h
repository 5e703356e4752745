// Finds the line of one call in a chain of method calls, as those that build a tf.data pipeline.

#ifndef TFLEAK_SYMBOLIZE_CALL_CHAIN_H_
#define TFLEAK_SYMBOLIZE_CALL_CHAIN_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tfleak {

// The line of the call of `methods[index]` that has the most of the others around it, in order and
// in any number of statements. 0 if there is no call, or if two lines fit equally well.
int FindCallInChain(std::string_view source, const std::vector<std::string>& methods, size_t index);

}  // namespace tfleak

#endif  // TFLEAK_SYMBOLIZE_CALL_CHAIN_H_
