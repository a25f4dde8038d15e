# The static library and its worker without CMake, for the packages that users build from source.
# Run GNU make 3.81 or later in the project's root:
#
#   make -f make/library.mk -j 8 [BUILD=folder] [WORKER_DIR=folder] [CC=... CPPFLAGS=... LDFLAGS=...]
#
# BUILD, whose path as given has no spaces, then holds libwick.a, its one object wick.o, wick-worker,
# and link-flags: what a program that links the library must link too. The library looks for the
# worker beside the file that it is linked into, and then in WORKER_DIR.

BUILD = build/static
WORKER_DIR = /usr/local/libexec/wick
CFLAGS = -O2
OBJCOPY = objcopy

include make/settings.mk

macros := $(shell $(CC) $(CPPFLAGS) $(CFLAGS) -dM -E -x c /dev/null)
apple := $(filter __APPLE__,$(macros))
x86 := $(filter __x86_64__,$(macros))
gcc := $(if $(filter __clang__,$(macros)),,yes)
homebrew := $(if $(apple),$(shell brew --prefix 2>/dev/null))

compile = $(CC) -Iinclude -Isrc $(CPPFLAGS) $(homebrew:%=-I%/include) $(CFLAGS) -std=gnu17 -fPIC \
    -fvisibility=hidden $(wick_definitions:%=-D%) $(wick_flags) \
    $(if $(and $(gcc),$(x86)),$(wick_gcc_x86_flags))
library_folders = $(LDFLAGS) $(homebrew:%=-L%/lib)
# The pool's threads and a binding's finalizers run the library's code for as long as the process lives.
stay_loaded = -Wl,-z,nodelete
instruction_sets = baseline $(if $(x86),$(wick_x86_instruction_sets))

# $(call objects,SOURCES) and $(call simd_objects,SOURCES)
objects = $(1:%.c=$(BUILD)/core/%.o)
simd_objects = $(foreach isa,$(instruction_sets),$(1:%.c=$(BUILD)/$(isa)/%.o))

library_objects = $(call simd_objects,$(sort $(wildcard src/cpu/simd/*.c))) \
    $(call objects,$(sort $(wildcard src/*/*.c))) $(BUILD)/kernels_gen.o
worker_objects = $(call objects,$(sort $(wildcard worker/*.c)) $(wick_worker_base_sources))

.PHONY: all
.DELETE_ON_ERROR:
.SUFFIXES:

all: $(BUILD)/libwick.a $(BUILD)/wick-worker

$(BUILD)/libwick.a: $(BUILD)/wick.o
	$(AR) rcs $@ $<

# One object whose hidden names are local, as in cmake/library.cmake.
$(BUILD)/wick.o: $(library_objects)
	$(CC) -r -nostdlib -o $@ $^
	$(if $(apple),,$(OBJCOPY) --localize-hidden $@)

$(BUILD)/wick-worker: $(worker_objects)
	$(CC) $(LDFLAGS) -o $@ $^ -ldl

$(BUILD)/kernels_gen.o: $(sort $(wildcard src/gpu/kernels/*)) | $(BUILD)/link-flags
	sh make/embed.sh $(@:.o=.c) $^
	$(compile) -c $(@:.o=.c) -o $@

# $(call object_rule,FOLDER,FLAGS)
define object_rule
$$(BUILD)/$(1)/%.o: %.c $$(BUILD)/link-flags
	@mkdir -p $$(@D)
	$$(compile) $(2) $$(file_flags) -MMD -MP -c $$< -o $$@
endef
$(eval $(call object_rule,core))
$(foreach isa,$(instruction_sets), \
    $(eval $(call object_rule,$(isa),-DWICK_ISA=$(isa) $(wick_$(isa)_flags))))

$(call simd_objects,$(wick_wrapping_sources)): file_flags = $(wick_wrapping_flags)
$(call simd_objects,$(wick_tile_sources)): file_flags = $(if $(gcc),$(wick_gcc_tile_flags))
$(call objects,src/gpu/process.c): file_flags = -DWICK_WORKER_DIR='"$(WORKER_DIR)"' \
    -DWICK_LIBDIR_TO_WORKER='"."'

# $(call require,LIBRARY): stops with the command that installs it, unless a program can use it.
require = set -- $(wick_library_$(1)); \
    printf '\#include <%s>\nint main(void) { return 0; }\n' $$1 | \
    $(compile) -x c - $(library_folders) -l$(1) -o $@.probe || { \
        echo "lib$(1) or its header $$1 is missing. Install it with"; \
        echo "  sudo apt-get install $$2"; echo "or"; echo "  brew install $$3"; exit 1; } >&2;

$(BUILD)/link-flags: make/settings.mk make/library.mk
	@mkdir -p $(@D)
	@$(foreach library,$(wick_libraries),$(call require,$(library))) rm $@.probe
	@echo $(library_folders) $(wick_libraries:%=-l%) -lpthread -lm -ldl $(if $(apple),,$(stay_loaded)) >$@

-include $(library_objects:.o=.d) $(worker_objects:.o=.d)
