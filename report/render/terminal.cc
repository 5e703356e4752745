#include "report/render/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <locale>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace tfleak {
namespace {

constexpr char kEllipsis[] = "...";
constexpr int kEllipsisWidth = 3;

using CodeRange = std::pair<char32_t, char32_t>;

// Controls, line separators, marks that reorder text, and surrogates.
constexpr CodeRange kUnprintable[] = {{0, 0x1f},        {0x7f, 0x9f},     {0x61c, 0x61c},
                                      {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x2069},
                                      {0xd800, 0xdfff}};
// East Asian scripts and emoji.
constexpr CodeRange kDoubleWidth[] = {{0x1100, 0x115f},  {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},
                                      {0xf900, 0xfaff},  {0xfe30, 0xfe6f}, {0xff00, 0xff60},
                                      {0x1f300, 0x3fffd}};

template <size_t N>
bool In(const CodeRange (&ranges)[N], char32_t code) {
  return std::any_of(ranges, ranges + N, [code](CodeRange range) {
    return range.first <= code && code <= range.second;
  });
}

// A character, or the escape that stands for a byte.
struct Glyph {
  std::string text;
  int width;
};

std::vector<Glyph> Glyphs(std::string_view raw) {
  const auto& utf8 =
      std::use_facet<std::codecvt<char32_t, char, std::mbstate_t>>(std::locale::classic());
  std::vector<Glyph> glyphs;
  const char* const end = raw.data() + raw.size();
  for (const char* at = raw.data(); at != end;) {
    std::mbstate_t state{};
    char32_t code = 0;
    char32_t* decoded = &code;
    const char* next = at;
    utf8.in(state, at, end, next, &code, &code + 1, decoded);
    if (decoded == &code || In(kUnprintable, code)) {
      glyphs.push_back({absl::StrFormat("\\x%02x", static_cast<unsigned char>(*at++)), 4});
    } else {
      glyphs.push_back({std::string(at, next), In(kDoubleWidth, code) ? 2 : 1});
      at = next;
    }
  }
  return glyphs;
}

// Splits at spaces, except within a pair of backticks that fits `width`.
std::vector<std::string> Words(const std::string& text, int width) {
  const std::vector<std::string> pieces = absl::StrSplit(text, ' ', absl::SkipEmpty());
  const auto is_open = [](const std::string& word) {
    return std::count(word.begin(), word.end(), '`') % 2 == 1;
  };
  std::vector<std::string> words;
  for (size_t first = 0, next = 1; first < pieces.size(); first = next++) {
    std::string span = pieces[first];
    while (is_open(span) && next < pieces.size()) absl::StrAppend(&span, " ", pieces[next++]);
    if (DisplayWidth(span) <= width) {
      words.push_back(span);
    } else if (!absl::StrContains(span, '`')) {
      words.push_back(ShortenPath(span, width));
    } else {
      for (size_t i = first; i < next; ++i) words.push_back(pieces[i]);
    }
  }
  return words;
}

}  // namespace

std::string Printable(std::string_view raw) {
  std::string text;
  for (const Glyph& glyph : Glyphs(raw)) text += glyph.text;
  return text;
}

int DisplayWidth(std::string_view text) {
  int width = 0;
  for (const Glyph& glyph : Glyphs(text)) width += glyph.width;
  return width;
}

std::string KeepStart(std::string_view text, int width) {
  if (DisplayWidth(text) <= width) return Printable(text);
  std::string kept;
  for (const Glyph& glyph : Glyphs(text)) {
    width -= glyph.width;
    if (width < kEllipsisWidth) break;
    kept += glyph.text;
  }
  return kept + kEllipsis;
}

std::string KeepEnd(std::string_view text, int width) {
  int excess = DisplayWidth(text) - width;
  if (excess <= 0) return Printable(text);
  excess += kEllipsisWidth;
  std::string kept = kEllipsis;
  for (const Glyph& glyph : Glyphs(text)) {
    if (excess <= 0) kept += glyph.text;
    excess -= glyph.width;
  }
  return kept;
}

std::string ShortenPath(std::string_view path, int width) {
  if (DisplayWidth(path) <= width) return Printable(path);
  const std::string end = KeepEnd(path, width);
  const size_t slash = end.find('/');
  return slash == std::string::npos ? end : kEllipsis + end.substr(slash);
}

std::string Wrap(std::string_view text, std::string_view prefix) {
  const int indent = DisplayWidth(prefix);
  std::string lines = Printable(prefix);
  int column = indent;
  for (const std::string& word : Words(Printable(text), kColumns - indent)) {
    const int width = DisplayWidth(word);
    if (column > indent && column + 1 + width > kColumns) {
      absl::StrAppend(&lines, "\n", std::string(indent, ' '));
      column = indent;
    } else if (column > indent) {
      lines += ' ';
      ++column;
    }
    lines += word;
    column += width;
  }
  return lines + "\n";
}

std::string Table(const std::vector<std::vector<std::string>>& rows, size_t numeric_columns) {
  constexpr int kGap = 2;
  constexpr int kNarrowest = 8;
  std::vector<int> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::clamp(DisplayWidth(row[i]), widths[i], kColumns);
    }
  }
  const int room = kColumns - kGap * static_cast<int>(widths.size());
  while (numeric_columns < widths.size() &&
         std::accumulate(widths.begin(), widths.end(), 0) > room) {
    int& widest = *std::max_element(&widths[numeric_columns], widths.data() + widths.size());
    if (widest <= kNarrowest) break;
    --widest;
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = ShortenPath(row[i], widths[i]);
      const std::string padding(widths[i] - DisplayWidth(cell), ' ');
      absl::StrAppend(&line, std::string(kGap, ' '),
                      i < numeric_columns ? padding + cell : cell + padding);
    }
    absl::StrAppend(&table, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return table;
}

std::string ShellQuote(std::string_view word) {
  std::string text(word);
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("%+,-./:=@_", c);
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return text;
  if (Printable(text) == text) return "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'";
  return "$'" + Printable(absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}})) + "'";
}

std::string ShellCommand(const std::vector<std::string>& words) {
  return absl::StrJoin(words, " ",
                       [](std::string* out, const std::string& word) { *out += ShellQuote(word); });
}

std::string CommandToReport(const std::string& folder) {
  return "tfleak report " + ShellQuote(absl::StartsWith(folder, "-") ? "./" + folder : folder);
}

bool UseColor(int fd) {
  const char* no_color = std::getenv("NO_COLOR");
  const char* term = std::getenv("TERM");
  return isatty(fd) == 1 && (no_color == nullptr || *no_color == '\0') &&
         (term == nullptr || std::string_view(term) != "dumb");
}

std::string Paint(std::string_view text, Style style, bool color) {
  constexpr const char* kCodes[] = {"1", "2", "1;31", "1;33", "1;32"};
  if (!color) return std::string(text);
  const size_t end = text.find_last_not_of('\n') + 1;
  return absl::StrCat("\x1b[", kCodes[static_cast<int>(style)], "m",
                      std::string(text.substr(0, end)), "\x1b[0m", std::string(text.substr(end)));
}

}  // namespace tfleak
