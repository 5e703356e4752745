// The command line of `tfleak`. docs/commands.md is its reference.

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "capture/byte_size.h"
#include "capture/variables.h"
#include "tools/cli/attach.h"
#include "tools/cli/commands.h"
#include "tools/cli/console.h"
#include "tools/cli/recording.h"
#include "tools/cli/variants.h"
#include "tools/cli/version.h"

namespace tfleak {
namespace {

using Words = std::vector<std::string>;

class JobUsage : public CLI::Formatter {
  std::string make_usage(const CLI::App* /*app*/, std::string name) const override {
    return "Usage: " + name + " [OPTIONS] -- COMMAND...\n";
  }
};

CLI::App& AddCommand(CLI::App& app, const char* name, const char* purpose, const char* examples) {
  return *app.add_subcommand(name, purpose)->footer(std::string("Examples:\n") + examples);
}

CLI::Validator ValidFor(const char* variable) {
  return {[variable](const std::string& value) { return ValueProblem(variable, value); }, ""};
}

// A flag that sets one of the recorder's variables.
CLI::Option* AddVariable(CLI::App& command, Job& job, const char* flag, const char* variable,
                         const char* type, const char* help) {
  const auto set = [&job, variable](const std::string& value) {
    job.environment[variable] = value;
  };
  return command.add_option_function<std::string>(flag, set, help)
      ->type_name(type)
      ->check(ValidFor(variable));
}

void AddChoice(CLI::App& command, const char* flag, std::string& value, const Words& choices,
               const char* help) {
  command.add_option(flag, value, help)
      ->check(CLI::IsMember(choices).description(""))
      ->type_name(CLI::detail::join(choices, "|"));
}

void AddFolder(CLI::App& command, const char* name, std::string& folder, const char* help) {
  command.add_option(name, folder, help)->required()->type_name("");
}

void AddRecordingFlags(CLI::App& command, Job& job, std::string& folder) {
  command.prefix_command()->formatter(std::make_shared<JobUsage>());
  command.add_option("-o,--output", folder, "The capture folder (default: a new one here)")
      ->type_name("DIR");
  CLI::Option* sample_bytes = AddVariable(command, job, "--sample-bytes", kSampleBytesVariable,
                                          "SIZE", "Mean bytes between samples, such as 64k");
  const auto exact = [&job] { job.environment[kSampleBytesVariable] = "0"; };
  command.add_flag_callback("--exact", exact, "Record every allocation")->excludes(sample_bytes);
  AddVariable(command, job, "--stop-after", kStopAfterVariable, "ITERATIONS",
              "End the job after so many iterations");
  AddVariable(command, job, "--loop", kLoopVariable, "FILE:LINE",
              "The loop whose passes are the iterations");
}

void AddOwnFlag(CLI::App& command, AnalyzeOptions& analyze) {
  const auto absolute = [](const std::string& own) {
    return own.find('/') == std::string::npos
               ? own
               : std::filesystem::absolute(own).lexically_normal().string();
  };
  command.add_option("--own", analyze.own, "Count this installed package as your code")
      ->type_name("PACKAGE|PATH")
      ->allow_extra_args(false)
      ->transform(absolute);
}

void AddLoopFlags(CLI::App& command, AnalyzeOptions& analyze) {
  command.add_option("--loop", analyze.loop, "Only this loop, or the marks of this name")
      ->type_name("FILE:LINE|NAME");
  AddOwnFlag(command, analyze);
}

void AddSelectionFlags(CLI::App& command, AnalyzeOptions& analyze) {
  command.add_option("--pid", analyze.pid, "Only this process")->type_name("PID");
  AddLoopFlags(command, analyze);
}

CLI::App& AddRun(CLI::App& app, RunOptions& options) {
  CLI::App& run = AddCommand(app, "run", "Record a job, then print a summary",
                             "  tfleak run -- python train.py --epochs 3\n"
                             "  tfleak run -o capture --stop-after 200 -- python train.py");
  AddRecordingFlags(run, options.job, options.folder);
  AddVariable(run, options.job, "--allocator", kAllocatorVariable, "glibc|tcmalloc",
              "Send all allocations to this allocator");
  return run;
}

CLI::App& AddAttach(CLI::App& app, AttachOptions& options) {
  CLI::App& attach = AddCommand(app, "attach", "Diagnose a job that is already running",
                                "  tfleak attach 4242\n"
                                "  tfleak attach 4242 -o capture --for 10m");
  attach.add_option("PID", options.pid, "The job's process")
      ->required()
      ->type_name("")
      ->check(CLI::Range(1, 1 << 30).description(""));
  attach.add_option("-o,--output", options.folder, "The capture folder (default: a new one here)")
      ->type_name("DIR");
  const auto limit = [&options](const std::string& text) {
    options.duration = ParseDuration(text);
    if (!options.duration)
      throw CLI::ValidationError("--for", "needs a duration such as 90s or 5m");
  };
  CLI::Option* duration =
      attach
          .add_option_function<std::string>("--for", limit, "Record at most so long (default: 5m)")
          ->type_name("DURATION");
  attach.add_option("--iterations", options.iterations, "Record so many iterations")
      ->type_name("N")
      ->check(CLI::Range(1, 1000000000).description(""))
      ->excludes(duration);
  AddChoice(attach, "--format", options.format, {"text", "json"}, "Default: text");
  return attach;
}

CLI::App& AddAb(CLI::App& app, AbOptions& options) {
  CLI::App& ab = AddCommand(app, "ab", "Test whether tcmalloc or another change cures it",
                            "  tfleak ab -- python train.py\n"
                            "  tfleak ab --try arena-max,gc --stop-after 300 -- python train.py\n"
                            "  tfleak ab --repeat 3 --format html -- python train.py > ab.html");
  AddRecordingFlags(ab, options.job, options.folder);
  ab.add_option("--try", options.variants,
                "Also try: jemalloc, mimalloc, arena-max, trim, gc,\nno-onednn")
      ->type_name("VARIANT,")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform([](const std::string& name) { return CLI::detail::trim_copy(name); })
      ->check(CLI::IsMember(VariantNames()).description(""));
  ab.add_option("--repeat", options.repeat, "Run each variant N times, interleaved")
      ->type_name("N")
      ->check(CLI::Range(1, 1000).description(""));
  AddChoice(ab, "--format", options.format, {"text", "json", "html"}, "Default: text");
  return ab;
}

CLI::App& AddReport(CLI::App& app, ReportOptions& options) {
  CLI::App& report = AddCommand(app, "report", "Tell what grows, why, and what cures it",
                                "  tfleak report capture\n"
                                "  tfleak report capture --by kernel\n"
                                "  tfleak report capture --format html -o report.html");
  AddFolder(report, "DIR", options.folder, "The capture folder");
  AddChoice(report, "--format", options.format, {"text", "json", "html", "pprof", "folded"},
            "Default: text");
  report.add_option("-o,--output", options.output, "Write here, not to standard output")
      ->type_name("FILE");
  AddChoice(report, "--by", options.by,
            {"kernel", "dataset", "line", "stack", "module", "keeper", "peak"},
            "Show this one table in full, in the text format");
  report.add_flag("--explain", options.explain,
                  "Show the rule and the evidence behind each verdict");
  AddSelectionFlags(report, options.analyze);
  return report;
}

CLI::App& AddSummary(CLI::App& app, SummaryOptions& options) {
  CLI::App& summary = AddCommand(app, "summary", "Print the one-screen summary on standard error",
                                 "  tfleak summary capture");
  AddFolder(summary, "DIR", options.folder, "The capture folder");
  summary.add_option("--root", options.analyze.root, "Only the launch with this TFLEAK_ROOT")
      ->type_name("WORD");
  return summary;
}

CLI::App& AddDiff(CLI::App& app, DiffOptions& options) {
  CLI::App& diff = AddCommand(app, "diff", "Tell what a change cured, added and left unchanged",
                              "  tfleak diff capture-before capture-after");
  AddFolder(diff, "BEFORE", options.before, "The capture folder from before the change");
  AddFolder(diff, "AFTER", options.after, "The one from after it");
  AddChoice(diff, "--format", options.format, {"text", "json"}, "Default: text");
  AddLoopFlags(diff, options.analyze);
  return diff;
}

CLI::App& AddCheck(CLI::App& app, CheckOptions& options) {
  CLI::App& check =
      AddCommand(app, "check", "Fail if memory grows by more than a limit",
                 "  tfleak check capture --max-growth 10kB\n"
                 "  tfleak check capture --max-growth 10kB --suppressions known.txt\n\n"
                 "A suppressions file has one rule on each line, and * is a wildcard:\n"
                 "  cause:onednn-cache\n  line:train.py:23\n  op:Conv*\n"
                 "The other keys are file, node, stage, holder, function and module.\n\n"
                 "Exit status: 0 pass, 1 over the limit, 2 bad usage or capture, 3 undecided.");
  AddFolder(check, "DIR", options.folder, "The capture folder");
  const auto limit = [&options](const std::string& size) {
    options.max_growth = ParseByteSize(size);
  };
  check
      .add_option_function<std::string>("--max-growth", limit,
                                        "Per iteration (default: fail only on a leak)")
      ->type_name("SIZE")
      ->check(ValidFor(kSampleBytesVariable));
  check.add_option("--suppressions", options.suppression_files, "Known growth to leave out")
      ->type_name("FILE")
      ->allow_extra_args(false);
  check.add_flag("--last-run", options.last_run, "Ignore older runs in the folder");
  AddSelectionFlags(check, options.analyze);
  AddChoice(check, "--format", options.format, {"text", "json"}, "Default: text");
  return check;
}

CLI::App& AddWatch(CLI::App& app, WatchOptions& options) {
  CLI::App& watch = AddCommand(app, "watch", "Follow a running job until it ends",
                               "  tfleak run -o capture -- python train.py &\n"
                               "  tfleak watch capture");
  AddFolder(watch, "DIR", options.folder, "The capture folder");
  watch.add_option("--interval", options.interval_seconds, "Between updates (default: 2)")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.01, 86400.0).description(""));
  watch.add_flag("--once", options.once, "Show one update and exit");
  AddLoopFlags(watch, options.analyze);
  return watch;
}

// The job's words bypass the parser, which gives meanings to some, such as "[a,b]". `rest` starts
// with "--" if it is not empty.
Words JobCommand(const CLI::App& command, const Words& rest) {
  Words words = command.remaining();
  if (!words.empty() && words.front().rfind('-', 0) == 0) throw CLI::ExtrasError({words.front()});
  words.insert(words.end(), rest.begin() + (words.empty() && !rest.empty() ? 1 : 0), rest.end());
  if (words.empty()) throw CLI::RequiredError("A command after --");
  return words;
}

int Main(Words arguments) {
  CLI::App app("Finds out why a TensorFlow job's memory grows.", "tfleak");
  app.set_version_flag("--version", std::string("tfleak ") + kVersion);
  app.require_subcommand(0, 1);
  RunOptions run_options;
  AttachOptions attach_options;
  ReportOptions report_options;
  SummaryOptions summary_options;
  AbOptions ab_options;
  DiffOptions diff_options;
  CheckOptions check_options;
  WatchOptions watch_options;
  const CLI::App& run = AddRun(app, run_options);
  const CLI::App& attach = AddAttach(app, attach_options);
  const CLI::App& report = AddReport(app, report_options);
  const CLI::App& summary = AddSummary(app, summary_options);
  const CLI::App& ab = AddAb(app, ab_options);
  const CLI::App& diff = AddDiff(app, diff_options);
  const CLI::App& check = AddCheck(app, check_options);
  const CLI::App& watch = AddWatch(app, watch_options);
  AddCommand(app, "lib", "Print the path of libtfleak.so",
             "  LD_PRELOAD=$(tfleak lib) python train.py");
  app.footer(
      "Examples:\n"
      "  tfleak run -o capture -- python train.py\n"
      "  tfleak report capture --format html -o report.html\n"
      "  tfleak ab -- python train.py\n"
      "  tfleak check --help");

  Words rest;
  if (!arguments.empty() && (arguments.front() == "run" || arguments.front() == "ab")) {
    rest.assign(std::find(arguments.begin(), arguments.end(), "--"), arguments.end());
    arguments.resize(arguments.size() - rest.size());
  }
  try {
    app.parse(Words(arguments.rbegin(), arguments.rend()));
    if (run) run_options.job.command = JobCommand(run, rest);
    if (ab) ab_options.job.command = JobCommand(ab, rest);
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    Note(error.what());
    Note("see tfleak " + (chosen.empty() ? "" : chosen.front()->get_name() + " ") + "--help");
    return kExitBadInput;
  }

  if (run) return RunCommand(std::move(run_options));
  if (attach) return AttachCommand(attach_options);
  if (report) return ReportCommand(report_options);
  if (summary) return SummaryCommand(summary_options);
  if (ab) return AbCommand(ab_options);
  if (diff) return DiffCommand(diff_options);
  if (check) return CheckCommand(check_options);
  if (watch) return WatchCommand(watch_options);
  if (app.got_subcommand("lib")) return LibCommand();
  std::cerr << app.help();
  return kExitBadInput;
}

}  // namespace
}  // namespace tfleak

int main(int argc, char** argv) {
  try {
    return tfleak::Main({argv + std::min(argc, 1), argv + argc});
  } catch (const std::exception& error) {  // Chiefly running out of memory.
    std::cerr << "tfleak: " << error.what() << "\n";
    return tfleak::kExitBadInput;
  }
}
