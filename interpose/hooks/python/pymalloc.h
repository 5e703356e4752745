// Sees Python's objects one by one, where malloc sees only arenas or nothing.

#ifndef TFLEAK_INTERPOSE_HOOKS_PYTHON_PYMALLOC_H_
#define TFLEAK_INTERPOSE_HOOKS_PYTHON_PYMALLOC_H_

namespace tfleak {

// Wraps the interpreter's allocators, unless they are wrapped or are plain malloc. Call before it
// starts, and again with the GIL, since PYTHONMALLOC and -X dev replace them while it does.
// Returns whether its objects are now seen.
bool WrapPymalloc();

// Takes the wrappers out again, unless something else has wrapped them since. Needs the GIL.
void UnwrapPymalloc();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_PYTHON_PYMALLOC_H_
