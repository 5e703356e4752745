// What the user would call an object's type, and a reference between two objects. For the searching
// process; nothing here allocates. No value of the program's is ever copied.

#ifndef TFLEAK_INTERPOSE_KEEPERS_PYTHON_NAMES_H_
#define TFLEAK_INTERPOSE_KEEPERS_PYTHON_NAMES_H_

#include <cstdint>

#include "capture/searches/records.h"
#include "interpose/system/system.h"

namespace tfleak {

using Name = Text<256>;

// Begins the name of a reference from a frame or a generator to one of its variables.
inline constexpr std::string_view kLocalPrefix = ".<locals>.";

// Whether a module's dict belongs to the user's own code.
bool IsUsersNamespace(uintptr_t dict);

// With its module, unless that is `builtins` or the user's.
Name NameType(uintptr_t type);

// Says how `owner` refers to `object`, directly or through the dict of its attributes. Sets `name`
// for LinkKind::kNamed.
LinkKind NameReference(uintptr_t owner, uintptr_t object, Name& name);
// The same for a value in a dict of attributes.
LinkKind NameAttribute(uintptr_t dict, uintptr_t object, Name& name);
// The same for a cell of a function's closure.
LinkKind NameClosureCell(uintptr_t function, uintptr_t cell, Name& name);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_KEEPERS_PYTHON_NAMES_H_
