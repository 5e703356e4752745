"""Makes the native libraries under $TFLEAK_PREFIX (default /usr) a Bazel repository."""

_HEADERS = [
    "CLI",
    "absl",
    "dwarf.h",
    "elfutils",
    "gelf.h",
    "gperftools",
    "libelf.h",
    "libunwind.h",
    "libunwind-common.h",
    "libunwind-dynamic.h",
    "libunwind-x86_64.h",
    "nlohmann",
    "protozero",
    "zconf.h",
    "zlib.h",
]

_TEST_HEADERS = ["gmock", "gtest"]  # A prefix that only builds the product may lack these.

_SHARED_LIBRARIES = ["liblzma.so.5", "libunwind.so.8"]

def _link_first(ctx, candidates, name):
    for candidate in candidates:
        if ctx.path(candidate).exists:
            ctx.symlink(candidate, name)
            return
    fail("none of %s exists; tools/build.sh installs the packages" % candidates)

def _native_prefix(ctx):
    prefix = ctx.os.environ.get("TFLEAK_PREFIX", "/usr")
    for header in _HEADERS:
        _link_first(
            ctx,
            ["%s/%s/%s" % (prefix, folder, header) for folder in ["include", "include/x86_64-linux-gnu"]],
            "include/" + header,
        )
    for header in _TEST_HEADERS:
        if ctx.path("%s/include/%s" % (prefix, header)).exists:
            ctx.symlink("%s/include/%s" % (prefix, header), "include/" + header)
    _link_first(ctx, [prefix + "/share/nodejs/d3/dist/d3.min.js"], "share/d3.min.js")
    libraries = ctx.path(prefix + "/lib/x86_64-linux-gnu")
    if not libraries.exists:
        libraries = ctx.path(prefix + "/lib")
    for library in libraries.readdir():
        if library.basename.endswith(".a") or library.basename in _SHARED_LIBRARIES:
            ctx.symlink(library, "lib/" + library.basename)
    ctx.symlink(Label("//tools/bazel:prefix.BUILD"), "BUILD")

native_prefix = repository_rule(
    implementation = _native_prefix,
    environ = ["TFLEAK_PREFIX"],
    local = True,
)
