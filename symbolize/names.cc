#include "symbolize/names.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <vector>

#include "absl/debugging/internal/demangle.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace tfleak {
namespace {

constexpr size_t kNone = std::string::npos;
constexpr char kLambda[] = "{lambda}";

// Functions that only call the callable named by one of their last template arguments.
struct Trampoline {
  std::string_view name;
  size_t argument;
};
constexpr Trampoline kTrampolines[] = {
    {"std::_Function_handler::_M_invoke", 1},
    {"std::__function::__func::operator()", 0},
    {"absl::internal_any_invocable::LocalInvoker", 2},
    {"absl::internal_any_invocable::RemoteInvoker", 2},
    {"absl::functional_internal::InvokeObject", 0},
    {"llvm::function_ref::callback_fn", 0},
};

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '$'; }

// The length of `word` if it stands whole at `at`, else 0.
size_t WordAt(std::string_view text, size_t at, std::string_view word) {
  const size_t end = at + word.size();
  const bool whole = text.substr(at, word.size()) == word &&
                     (at == 0 || !IsWordCharacter(text[at - 1])) &&
                     (end == text.size() || !IsWordCharacter(text[end]));
  return whole ? word.size() : 0;
}

// The length of the operator's name at `at`, whose brackets open nothing, else 0.
size_t OperatorAt(std::string_view text, size_t at) {
  const size_t word = text[at] == 'o' ? WordAt(text, at, "operator") : 0;
  if (word == 0) return 0;
  const std::string_view rest = text.substr(at + word);
  for (const std::string_view sign : {"()", "[]", " new[]", " delete[]", "<=>", "<<=", ">>=", "->*",
                                      "<<", ">>", "<=", ">=", "->", "<", ">"}) {
    if (rest.substr(0, sign.size()) == sign) return word + sign.size();
  }
  return word + std::min(rest.find_first_of("<(["), rest.size());
}

// The index after the group that opens at `at`, or kNone. Splits it at its own commas into `parts`.
size_t SkipGroup(std::string_view text, size_t at, std::vector<std::string_view>& parts) {
  std::string open;
  size_t part = at + 1;
  while (at < text.size()) {
    if (const size_t length = OperatorAt(text, at)) {
      at += length;
      if (at < text.size() && text[at] == '<') open += text[at++];
      continue;
    }
    const char c = text[at];
    const bool in_template = open.empty() || open.back() == '<';
    if (open.size() == 1 && (c == ',' || (c == '>' && in_template))) {
      parts.push_back(text.substr(part, at - part));
      part = at + 1;
    }
    // Within other brackets, and after an operand in parentheses, `<` and `>` may be comparisons.
    if (c == '(' || c == '[' || c == '{' ||
        (c == '<' &&
         (open.empty() || (in_template && text[at - 1] != ')' && text[at - 1] != '<')))) {
      open += c;
    } else if (c == ')' || c == ']' || c == '}' || (c == '>' && in_template)) {
      open.pop_back();
      if (open.empty()) return at + 1;
    }
    ++at;
  }
  return kNone;
}

// `name` without its return type, qualifiers and anything in brackets. Empty if unbalanced.
std::string DropBrackets(std::string_view name, std::vector<std::string_view>& last_arguments) {
  std::string result;
  for (size_t at = 0; at < name.size();) {
    const char c = name[at];
    if (const size_t length = OperatorAt(name, at)) {
      result += name.substr(at, length);
      at += length;
      if (name.substr(at, 2) == " <") ++at;
    } else if (c == '<' || c == '(' || c == '[' || c == '{') {
      if (name.substr(at, 7) == "{lambda") result += kLambda;
      std::vector<std::string_view> parts;
      at = SkipGroup(name, at, parts);
      if (at == kNone) return "";
      if (c == '<') last_arguments = std::move(parts);
    } else if (c == ' ') {
      const size_t qualifier = WordAt(name, at + 1, "const") + WordAt(name, at + 1, "volatile");
      const bool ends_return_type = qualifier == 0 && name.substr(at + 1, 1) != "&";
      if (ends_return_type && at + 1 < name.size()) result.clear();
      at += 1 + qualifier;
    } else {
      if (c != '&' && c != '*') result += c;
      ++at;
    }
  }
  return result;
}

std::string TidyScopes(const std::string& name) {
  std::vector<absl::string_view> kept;
  for (absl::string_view scope : absl::StrSplit(name, "::", absl::SkipEmpty())) {
    const bool inline_namespace =
        scope == "__cxx11" || scope == "__1" || scope == "_V2" || absl::StartsWith(scope, "lts_20");
    const bool lambda_body = scope == "operator()" && !kept.empty() && kept.back() == kLambda;
    if (absl::StartsWith(scope, "$_")) scope = kLambda;  // Clang's lambdas of internal linkage.
    if (!inline_namespace && !lambda_body) kept.push_back(scope);
  }
  return absl::StrJoin(kept, "::");
}

// The identifiers that open a mangled name, up to its first template arguments.
std::string LeadingScopes(std::string_view mangled) {
  mangled.remove_prefix(std::min(mangled.find_first_not_of("_ZNKL"), mangled.size()));
  std::string name;
  if (mangled.substr(0, 2) == "St") {
    name = "std";
    mangled.remove_prefix(2);
  }
  for (;;) {
    size_t length = 0;
    const char* text = std::from_chars(mangled.data(), mangled.data() + mangled.size(), length).ptr;
    mangled.remove_prefix(text - mangled.data());
    if (length == 0 || length > mangled.size()) return TidyScopes(name);
    const std::string_view scope = mangled.substr(0, length);
    if (scope != "_GLOBAL__N_1") name.append("::").append(scope);
    mangled.remove_prefix(length);
    if (mangled.substr(0, 1) == "L") mangled.remove_prefix(1);
  }
}

}  // namespace

std::string ShortenDemangled(std::string_view name) {
  std::vector<std::string_view> arguments;
  std::string function = TidyScopes(DropBrackets(name, arguments));
  for (const Trampoline& trampoline : kTrampolines) {
    if (function != trampoline.name || trampoline.argument >= arguments.size()) continue;
    std::vector<std::string_view> unused;
    std::string callable = TidyScopes(DropBrackets(arguments[trampoline.argument], unused));
    if (absl::EndsWith(callable, kLambda)) return callable;
  }
  return function;
}

std::string ShortName(std::string_view symbol) {
  for (const std::string_view suffix : {"@", ".cold", ".isra.", ".part.", ".constprop.", ".llvm.",
                                        ".lto_priv.", ".localalias", ".specialized.", ".__uniq."}) {
    symbol = symbol.substr(0, symbol.find(suffix, 1));
  }
  std::string mangled(symbol);
  if (!absl::StartsWith(mangled, "_Z")) return mangled;

  const std::unique_ptr<char, void (*)(void*)> full(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
  std::string name = full ? ShortenDemangled(full.get()) : "";
  // The C++ runtime refuses names over 1,024 bytes. Abseil reads those, but skips all arguments.
  std::array<char, 1024> brief{};
  if (name.empty() &&
      absl::debugging_internal::Demangle(mangled.c_str(), brief.data(), brief.size())) {
    name = ShortenDemangled(brief.data());
  }
  // Neither knows all that a recent clang writes into template arguments.
  if (name.empty()) name = LeadingScopes(mangled);
  return name.empty() ? mangled : name;
}

}  // namespace tfleak
