package(default_visibility = ["//visibility:public"])

cc_library(
    name = "byte_size",
    srcs = ["byte_size.cc"],
    hdrs = ["byte_size.h"],
    copts = ["-fno-exceptions"],
)

cc_test(
    name = "byte_size_test",
    srcs = ["byte_size_test.cc"],
    deps = [
        ":byte_size",
        "@prefix//:gtest_main",
    ],
)

cc_library(
    name = "module",
    hdrs = ["module.h"],
)

cc_library(
    name = "strings",
    hdrs = ["strings.h"],
)

cc_library(
    name = "variables",
    hdrs = ["variables.h"],
)

cc_library(
    name = "folder",
    srcs = ["folder.cc"],
    hdrs = ["folder.h"],
    deps = [
        ":module",
        "@prefix//:absl",
    ],
)

cc_library(
    name = "records",
    srcs = [
        "loop_choice.cc",
        "python_files.cc",
    ],
    hdrs = [
        "loop_choice.h",
        "python_files.h",
        "records.h",
    ],
    copts = ["-fno-exceptions"],
    deps = [
        ":module",
        ":strings",
    ],
)

cc_library(
    name = "writer",
    srcs = [
        "capture_file.cc",
        "catalog.cc",
        "descriptor.cc",
        "history.cc",
        "mapped.cc",
        "writer.cc",
    ],
    hdrs = [
        "capture_file.h",
        "catalog.h",
        "descriptor.h",
        "encoder.h",
        "history.h",
        "hot_path.h",
        "mapped.h",
        "recent_ids.h",
        "writer.h",
    ],
    copts = ["-fno-exceptions"],
    deps = [":records"],
)

cc_library(
    name = "reader",
    srcs = ["reader.cc"],
    hdrs = [
        "decoder.h",
        "reader.h",
    ],
    deps = [
        ":records",
        "@prefix//:absl",
    ],
)

cc_library(
    name = "reseal",
    testonly = True,
    hdrs = ["reseal.h"],
    deps = [":records"],
)

[cc_test(
    name = name,
    srcs = [name + ".cc"],
    data = ["testdata/version_1.tfleak"],
    deps = [
        ":reader",
        ":reseal",
        ":writer",
        "@prefix//:gtest_main",
    ],
) for name in [
    "history_test",
    "mapped_test",
    "python_files_test",
    "reader_test",
    "writer_test",
]]
