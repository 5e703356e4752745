COMMON_SCRIPTS = [
    "@prefix//:share/d3.min.js",
    "common.js",
    "controls.js",
    "time_chart.js",
]

# Each string of assets.h, and the files that it joins in this order.
ASSETS = {
    "kPageStyle": [
        "theme.css",
        "page.css",
        "diagnosis.css",
        "figures.css",
        "flame.css",
        "keeper.css",
        "loops.css",
        "tables.css",
        "narrow.css",
    ],
    "kExperimentScript": COMMON_SCRIPTS + ["experiment.js"],
    "kReportScript": COMMON_SCRIPTS + [
        "devices.js",
        "diagnosis.js",
        "finding.js",
        "flame.js",
        "flame_tree.js",
        "keeper.js",
        "loops.js",
        "memory.js",
        "snapshots.js",
        "tables.js",
        "report.js",
    ],
}

[
    genrule(
        name = name,
        srcs = files,
        outs = [name + ".cc"],
        cmd = """{
            echo '#include "report/render/page/assets.h"'
            printf 'const char tfleak::%s[] = R"asset('
            awk 1 $(SRCS)
            echo ')asset";'
        } >$@""" % name,
    )
    for name, files in ASSETS.items()
]

cc_library(
    name = "assets",
    srcs = ASSETS.keys(),
    hdrs = ["assets.h"],
    visibility = ["//report/render:__pkg__"],
)
