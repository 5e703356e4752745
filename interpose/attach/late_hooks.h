// Does for a library that was loaded late what the loader does for a preloaded one: it sends every
// module's calls of malloc, mmap and the like to the hooks, by rewriting global offset tables.
// Calls malloc and the loader. For one thread at a time.

#ifndef TFLEAK_INTERPOSE_ATTACH_LATE_HOOKS_H_
#define TFLEAK_INTERPOSE_ATTACH_LATE_HOOKS_H_

namespace tfleak {

// Hooks the modules that are not hooked yet. Cheap when there are none.
void HookNewModules();

// Puts back what the slots held. A thread may still be inside a hook, so the library stays loaded.
void UnhookModules();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_ATTACH_LATE_HOOKS_H_
