#include "report/render/terminal.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "gtest/gtest.h"
#include "report/render/example_report.h"

namespace tfleak {
namespace {

TEST(Printable, KeepsAccentsAndOtherScripts) {
  EXPECT_EQ(Printable("données/学習.py"), "données/学習.py");
  EXPECT_EQ(DisplayWidth("é学"), 3);
}

TEST(Printable, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(Printable("\x1b[2J\r\n\x7f"), R"(\x1b[2J\x0d\x0a\x7f)");
  EXPECT_EQ(Printable("\u009b"), R"(\xc2\x9b)");
  EXPECT_EQ(Printable(std::string{'\xe2', '\x80', '\xae'}), R"(\xe2\x80\xae)");  // Right to left.
}

TEST(Printable, EscapesBytesThatAreNotUtf8) {
  EXPECT_EQ(Printable("caf\xe9.py"), R"(caf\xe9.py)");
  EXPECT_EQ(Printable("\xc0\x80 \xed\xa0\x80 \xe5\xad"), R"(\xc0\x80 \xed\xa0\x80 \xe5\xad)");
}

TEST(Printable, ChangesNothingTheSecondTime) {
  EXPECT_EQ(Printable(Printable(kHostileName)), Printable(kHostileName));
}

TEST(Shortening, CountsColumnsAndSplitsNoCharacter) {
  EXPECT_EQ(KeepStart("学学学学学", 8), "学学...");
  EXPECT_EQ(KeepEnd("学学学学学", 8), "...学学");
  EXPECT_EQ(KeepStart("fits", 4), "fits");
}

TEST(Shortening, DropsWholeFolders) {
  EXPECT_EQ(ShortenPath("/home/ada/project/models/train.py:28", 26), ".../models/train.py:28");
}

TEST(Wrap, FillsLinesAndIndentsThem) {
  const std::string word(38, 'x');
  EXPECT_EQ(Wrap(word + " " + word + " y", "-- "), "-- " + word + " " + word + "\n   y\n");
}

TEST(Wrap, KeepsACommandOnOneLine) {
  const std::string word(70, 'x');
  EXPECT_EQ(Wrap(word + " `tfleak ab -- python a.py`."), word + "\n`tfleak ab -- python a.py`.\n");
  const std::string command = "`LD_PRELOAD=/" + std::string(90, 'x') + "`";
  EXPECT_EQ(Wrap(command), command + "\n");
}

TEST(Wrap, KeepsTheEndOfAPathThatNoLineHolds) {
  EXPECT_EQ(Wrap("at /" + std::string(90, 'x') + "/train.py:28"), "at .../train.py:28\n");
}

TEST(Table, AlignsNumbersRightAndShortensTheWidestText) {
  EXPECT_EQ(Table({{"1 kB", "é", "a"}, {"2 B", "op", "/" + std::string(90, 'x') + "/b"}}, 1),
            "  1 kB  é   a\n"
            "   2 B  op  .../b\n");
}

TEST(ShellQuote, LeavesPlainWordsAlone) {
  EXPECT_EQ(ShellCommand({"python", "a/b.py", "--n=1", "", "a b"}), "python a/b.py --n=1 '' 'a b'");
}

TEST(ShellQuote, IsReadBackByTheShell) {
  for (const std::string word : {kHostileName, "it's $HOME `id` \\ ~ *", "\\x41\1f"}) {
    const std::string quoted = ShellQuote(word);
    EXPECT_EQ(Printable(quoted), quoted);
    // NOLINTNEXTLINE(bugprone-command-processor): the shell is what is under test.
    FILE* shell = popen(ShellCommand({"bash", "-c", "printf %s " + quoted}).c_str(), "r");
    std::string echoed(100, '\0');
    echoed.resize(fread(echoed.data(), 1, echoed.size(), shell));
    pclose(shell);
    EXPECT_EQ(echoed, word);
  }
}

TEST(UseColor, OnlyOnATerminalAndNeverWithNoColor) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  const int file = open("/dev/null", O_WRONLY);
  setenv("TERM", "xterm", 1);
  unsetenv("NO_COLOR");
  EXPECT_TRUE(UseColor(terminal));
  EXPECT_FALSE(UseColor(file));
  setenv("NO_COLOR", "1", 1);
  EXPECT_FALSE(UseColor(terminal));
  close(terminal);
  close(file);
}

}  // namespace
}  // namespace tfleak
