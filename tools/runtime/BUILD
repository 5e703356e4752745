# The libraries that libtfleak.so opens from its own folder.

package(default_visibility = ["//interpose:__subpackages__"])

# Needs only glibc, so it can also be preloaded by itself under any Python. The C++ runtime's
# operator new calls malloc, so nothing is lost by hiding tcmalloc's own.
cc_binary(
    name = "libtcmalloc_minimal.so",
    linkopts = [
        "-Wl,--version-script=$(location tcmalloc.lds)",
        "-fuse-ld=bfd",  # gold would export the thread-local variables.
        "-pthread",
        "-Wl,-Bsymbolic",
        "-Wl,-z,nodelete",
    ],
    linkshared = True,
    deps = [
        "tcmalloc.lds",
        "@prefix//:tcmalloc_minimal",
    ],
)

# Under private names, so that loading them never decides which libunwind or liblzma the job gets.
genrule(
    name = "unwind",
    srcs = [
        "@prefix//:lib/liblzma.so.5",
        "@prefix//:lib/libunwind.so.8",
    ],
    outs = [
        "libtfleak_lzma.so",
        "libtfleak_unwind.so",
    ],
    cmd = """
        lzma=$(location libtfleak_lzma.so) unwind=$(location libtfleak_unwind.so)
        install $(location @prefix//:lib/liblzma.so.5) $$lzma
        install $(location @prefix//:lib/libunwind.so.8) $$unwind
        for library in $$lzma $$unwind; do
          patchelf --set-soname $$(basename $$library) $$library
          patchelf --set-rpath '$$ORIGIN' $$library
        done
        patchelf --replace-needed liblzma.so.5 libtfleak_lzma.so $$unwind
    """,
)
