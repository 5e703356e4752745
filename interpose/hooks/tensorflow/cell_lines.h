// Copies into the capture the lines of notebook cells that its frames name, and the cells' numbers.
// Only the interpreter has them, so the main thread is asked to read them when it next runs Python.

#ifndef TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_CELL_LINES_H_
#define TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_CELL_LINES_H_

#include "capture/hot_path.h"

namespace tfleak {

// For each step in a cell, outside malloc and without the recorder's lock.
TFLEAK_RARE void RequestCellLines();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_CELL_LINES_H_
