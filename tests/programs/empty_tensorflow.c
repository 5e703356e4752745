// As much of TensorFlow's C interface as the recorder needs to see calls. With it, the counting of
// loops can be tested on any CPython, in a fraction of a second.

enum { kOutOfRange = 11 };

const char* TF_Version(void) { return "0.0.0"; }
const char* TFE_OpGetName(void* op, void* status) { return "NoOp"; }
int TF_GetCode(const int* status) { return *status; }
void TFE_Execute(void* op, void** results, int* result_count, int* status) {}

void run_op(int finds_end_of_data) {
  int count = 0;
  int status = finds_end_of_data ? kOutOfRange : 0;
  TFE_Execute(0, 0, &count, &status);
}

// For a test to leave a pointer in.
void* stale_pointer;
