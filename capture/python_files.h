// Whose code a Python file is, judged by its path alone. Does not allocate.

#ifndef TFLEAK_CAPTURE_PYTHON_FILES_H_
#define TFLEAK_CAPTURE_PYTHON_FILES_H_

#include <string_view>

namespace tfleak {

enum class FileOwner {
  kUser,
  kPackage,    // Installed, and no framework that we know: it may be the user's own.
  kFramework,  // TensorFlow, Keras, NumPy, the standard library, generated code.
  kImporter,   // importlib.
  kHost,       // Runs the user's cells or tests in a loop of its own: IPython, pytest.
};

FileOwner OwnerOf(std::string_view file);

// Tells, frame by frame from the outermost, whether the user's variables may be released before the
// program ends: those of a function, or of a script that runpy, cProfile or exec runs for another.
class UserScope {
 public:
  void Enter(FileOwner owner, std::string_view function);
  bool is_transient() const { return is_transient_; }

 private:
  bool has_caller_ = false;
  bool is_transient_ = false;
};

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_PYTHON_FILES_H_
