// Marks for the code that each step, kernel and sample runs.
//
// Between two of those the job pushes our code out of the caches and the branch predictor, so the
// cost lies in the calls made and the branches taken, and hardly in the instructions. Each such
// path is therefore compiled as one straight piece, with what it seldom does kept apart.

#ifndef TFLEAK_CAPTURE_HOT_PATH_H_
#define TFLEAK_CAPTURE_HOT_PATH_H_

// Inlines what the function calls in its own file and in headers, unless that is rare or hot
// itself, and puts it beside the other hot ones. Its frame holds all of theirs, before any check of
// the stack's room, so a function with a buffer must be rare.
#define TFLEAK_HOT __attribute__((hot, flatten, noinline))
#define TFLEAK_RARE __attribute__((cold, noinline))

#define TFLEAK_USUALLY(condition) __builtin_expect(static_cast<bool>(condition), 1)
#define TFLEAK_RARELY(condition) __builtin_expect(static_cast<bool>(condition), 0)

#endif  // TFLEAK_CAPTURE_HOT_PATH_H_
