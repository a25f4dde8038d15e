# How the library is compiled and what it links, for both library.mk and CMake. CMake reads only lines
# of the form `wick_NAME = WORDS` and `wick_NAME += WORDS`.

wick_definitions = _GNU_SOURCE _DARWIN_C_SOURCE _FILE_OFFSET_BITS=64

# A storage's bytes are read as whatever dtype views them.
wick_flags = -fno-strict-aliasing
# Results must not depend on what the compiler chooses to fuse.
wick_flags += -ffp-contract=off -fno-math-errno

# gcc clears a small struct with `rep stos`, whose start-up is a tenth of a small operation.
wick_gcc_x86_flags = -mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign

# The files in src/cpu/simd are compiled for the baseline, and for each other set of src/cpu/isa.h.
wick_x86_instruction_sets = avx2 avx512
wick_avx2_flags = -mavx2 -mfma -mf16c
wick_avx512_flags = -mavx2 -mfma -mf16c -mavx512f -mavx512dq -mavx512bw -mavx512vl

wick_wrapping_sources = src/cpu/simd/formulas_int64.c
wick_wrapping_flags = -fwrapv

# On aarch64, gcc's scheduling before registers are assigned pushes a tile's sums out of them.
wick_tile_sources = src/cpu/simd/multiply.c src/cpu/simd/panel.c
wick_gcc_tile_flags = -fno-schedule-insns

# What the worker shares with the library.
wick_worker_base_sources = src/base/platform.c

# Each system library has a header, a Debian package and a Homebrew package.
wick_libraries = minizip z cjson
wick_library_minizip = minizip/unzip.h libminizip-dev minizip
wick_library_z = zlib.h zlib1g-dev zlib
wick_library_cjson = cjson/cJSON.h libcjson-dev cjson
