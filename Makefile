# The everyday commands. Each first installs what it needs and is missing; CMake does the building.
BUILD ?= build
JOBS ?= $(shell nproc)
# `make bench KERNELS="scan nbody"` picks kernels, and `make test TESTS=device` picks tests by a pattern.
KERNELS ?=
TESTS ?= .

NINJA = ninja -C $(BUILD) -j $(JOBS)
PRODUCT = $(patsubst %/CMakeLists.txt,%/all,$(wildcard src/*/CMakeLists.txt))

.PHONY: all demo test bench lint configure clean
.NOTPARALLEL:

all: configure
	$(NINJA) $(PRODUCT)

demo: all
	$(NINJA) examples
	$(BUILD)/bin/heddle run -- $(BUILD)/examples/mandelbrot

test: configure
	$(NINJA)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error --tests-regex '$(TESTS)'

bench: all
	scripts/install-deps pocl
	$(NINJA) benchmarks
	python3 bench/compare.py --build $(BUILD) $(KERNELS)

# clang-tidy needs the headers that the build generates.
lint: all
	scripts/install-deps lint
	JOBS=$(JOBS) scripts/lint $(BUILD)

configure:
	@scripts/install-deps build
	@test -f $(BUILD)/build.ninja || cmake -S . -B $(BUILD) -G Ninja

clean:
	rm -rf $(BUILD)
