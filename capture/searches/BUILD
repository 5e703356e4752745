package(default_visibility = ["//visibility:public"])

cc_library(
    name = "records",
    hdrs = ["records.h"],
)
