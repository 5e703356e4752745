// Where each version of CPython keeps what the recorder reads. tests/python_versions_test.py checks
// the rows against each version's own headers and opcode tables.

#ifndef TFLEAK_INTERPOSE_PROBES_PYTHON_LAYOUT_H_
#define TFLEAK_INTERPOSE_PROBES_PYTHON_LAYOUT_H_

#include <cstdint>

namespace tfleak {

// The same in every version.
inline constexpr uintptr_t kObjectType = 8;
inline constexpr uintptr_t kObjectSize = 16;
inline constexpr uintptr_t kBytesData = 32;
inline constexpr uintptr_t kStringState = 32;
inline constexpr uintptr_t kTypeNext = 224;
inline constexpr uintptr_t kTypeVectorcallOffset = 56;  // From 3.8.
inline constexpr uintptr_t kThreadOverflowed = 36;      // In 3.7.

// A frame that is running, or waiting for a call to return.
struct LiveFrame {
  uintptr_t frame;
  uintptr_t code;
  uint64_t code_key;  // Tells code objects apart even at the same address.
  int instruction;
};

// Offsets in bytes; -1 where a version has no such field.
struct PythonLayout {
  int minor;
  int thread_frame;  // In the thread state: the frame or, if `cframe_frame` is set, a C frame.
  int cframe_frame;
  int frame_caller;
  int frame_code;
  int frame_instruction;
  int frame_locals;
  int frame_values;  // Up to 3.10 a pointer to the value stack; then the same as `frame_locals`.
  int frame_owner;
  int code_file;
  int code_name;
  int code_first_line;
  int code_lines;
  int code_instructions;
  int code_stack_size;
  int code_local_count;
  int code_flags;
  int code_exception_table;
  int ascii_data;
  int compact_data;
  // A character for each opcode. 'f': FOR_ITER. 'b': jumps back. 'a': jumps to an absolute place.
  // 'e': EXTENDED_ARG. 'p': PRECALL. '?': a debugger's, which hides the real one. A digit, or 'X'
  // for ten: that many cache words follow. Else '.'.
  const char* opcodes;

  bool has_inline_frames() const { return minor >= 11; }
};

// Null for a version that has no row.
const PythonLayout* FindPythonLayout(int minor);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_PROBES_PYTHON_LAYOUT_H_
