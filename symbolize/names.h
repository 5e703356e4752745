// Symbol names as people want to read them.

#ifndef TFLEAK_SYMBOLIZE_NAMES_H_
#define TFLEAK_SYMBOLIZE_NAMES_H_

#include <string>
#include <string_view>

namespace tfleak {

// Demangles an ELF symbol and keeps only its namespaces, classes and own name. Every lambda reads
// `{lambda}`, and the trampoline by which a std::function or its like calls one reads as that
// lambda: `tensorflow::Foo::Bar::{lambda}`. What cannot be demangled loses only its version and
// clone suffixes.
std::string ShortName(std::string_view symbol);

// The same for a name that is already demangled. Empty if its brackets do not balance.
std::string ShortenDemangled(std::string_view name);

}  // namespace tfleak

#endif  // TFLEAK_SYMBOLIZE_NAMES_H_
