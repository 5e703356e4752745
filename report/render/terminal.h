// Text for a terminal: safe, 80 columns wide, and coloured only where that is wanted.
//
// Pass whatever came from the recorded program or the user through Printable, Wrap, Table or
// ShellQuote before it is printed. Escaping twice changes nothing.

#ifndef TFLEAK_REPORT_RENDER_TERMINAL_H_
#define TFLEAK_REPORT_RENDER_TERMINAL_H_

#include <string>
#include <string_view>
#include <vector>

namespace tfleak {

inline constexpr int kColumns = 80;

// Valid UTF-8 that cannot move the cursor or reorder text. Control characters (newlines too) and
// bytes that are not UTF-8 become "\x1b"; accents and other scripts stay.
std::string Printable(std::string_view raw);

// The columns that Printable(text) takes.
int DisplayWidth(std::string_view text);

// Printable(text) in at most `width` columns, with "..." in place of its end or its start.
std::string KeepStart(std::string_view text, int width);
std::string KeepEnd(std::string_view text, int width);

// Like KeepEnd, but drops whole folders where it can: ".../models/train.py:28".
std::string ShortenPath(std::string_view path, int width);

// Printable(text) in lines of kColumns, each ending in a newline. The first starts with `prefix`,
// the others with as many spaces. A word is never split: one that no line can hold is shortened as
// a path. A command in `backticks` stays whole, and is broken at its spaces only if it must be.
std::string Wrap(std::string_view text, std::string_view prefix = "");

// Aligned, printable rows, indented by two. The first `numeric_columns` are aligned right. The
// others are shortened as paths, widest first, until the table fits kColumns.
std::string Table(const std::vector<std::vector<std::string>>& rows, size_t numeric_columns);

// One printable word that a shell reads back as `word`. Unprintable bytes need bash's $'...'.
std::string ShellQuote(std::string_view word);
std::string ShellCommand(const std::vector<std::string>& words);
// "tfleak report FOLDER", where the folder cannot be taken for a flag.
std::string CommandToReport(const std::string& folder);

// Whether `fd` is a terminal that shows colour and NO_COLOR is unset or empty.
bool UseColor(int fd);

enum class Style { kBold, kDim, kRed, kYellow, kGreen };

// `text` in `style` if `color` is set, else unchanged. Paint last: Wrap and Table escape colours.
std::string Paint(std::string_view text, Style style, bool color);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_TERMINAL_H_
