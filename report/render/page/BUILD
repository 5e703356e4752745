# Each page's style and scripts, joined in order into a C++ raw string literal.

LITERAL = "{ printf 'R\"tfleak('; awk 1 $(SRCS); echo ')tfleak\"'; } >$@"

COMMON = [
    "@prefix//:share/d3.min.js",
    "common.js",
    "time_chart.js",
]

genrule(
    name = "style",
    srcs = ["page.css"],
    outs = ["style.inc"],
    cmd = LITERAL,
)

genrule(
    name = "report_script",
    srcs = COMMON + [
        "diagnosis.js",
        "flame.js",
        "flame_tree.js",
        "memory.js",
        "tables.js",
    ] + ["report.js"],
    outs = ["report_script.inc"],
    cmd = LITERAL,
)

genrule(
    name = "experiment_script",
    srcs = COMMON + ["experiment.js"],
    outs = ["experiment_script.inc"],
    cmd = LITERAL,
)

cc_library(
    name = "page",
    textual_hdrs = [
        "experiment_script.inc",
        "report_script.inc",
        "style.inc",
    ],
    visibility = ["//report/render:__pkg__"],
)
