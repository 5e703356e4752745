// The part of a Python source file that is code.

#ifndef TFLEAK_SYMBOLIZE_PYTHON_CODE_H_
#define TFLEAK_SYMBOLIZE_PYTHON_CODE_H_

#include <string>
#include <string_view>

namespace tfleak {

// Keeps the line breaks, so that lines keep their numbers.
std::string WithoutStringsAndComments(std::string_view source);

}  // namespace tfleak

#endif  // TFLEAK_SYMBOLIZE_PYTHON_CODE_H_
