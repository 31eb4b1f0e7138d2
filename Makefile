# The front door to the build; CMake and Ninja do the work.
BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)
SANITIZED = BUILD=$(BUILD)-sanitized CMAKE_FLAGS="$(CMAKE_FLAGS) -DPW_SANITIZE=ON"

.PHONY: all packages configure demo test sanitized test-sanitized test-gpu bench-gpu lint
.PHONY: dist dist-full deb wheel install clean

all: configure
	cmake --build $(BUILD)

packages:
	@tools/install-packages packages/build.txt

configure:
	@test -f $(BUILD)/build.ninja -a -z "$(CMAKE_FLAGS)" || cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)

demo: packages
	@$(MAKE) --no-print-directory all
	@tools/demo $(BUILD)

test:
	@tools/install-packages packages/build.txt packages/test.txt
	@# Configure again, in case the tests' libraries were installed after the last time.
	cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS) >/dev/null
	cmake --build $(BUILD)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure $(CTEST_FLAGS)

sanitized:
	@$(MAKE) --no-print-directory all $(SANITIZED)

test-sanitized:
	@$(MAKE) --no-print-directory test $(SANITIZED) CTEST_FLAGS="-LE once $(CTEST_FLAGS)"

lint:
	@tools/install-packages packages/*.txt
	@$(MAKE) --no-print-directory configure
	tools/lint

# These build nothing of ours, so that PERFWRIGHT may name an unpacked archive's bin/perfwright.
test-gpu bench-gpu:
	@PERFWRIGHT=$(or $(PERFWRIGHT),$(BUILD)/bin/perfwright) PYTHONPATH=bench/gpu:$$PYTHONPATH \
		python3 -B $(if $(filter test-gpu,$@),tests/measure/gpu/hardware.py,bench/gpu/bench.py)

bench-%: configure
	@tools/install-packages packages/test.txt $(wildcard packages/bench/$*.txt)
	@cmake --build $(BUILD) --target $@

dist: all
	@tools/install-packages packages/release/*.txt
	tools/make-archive $(BUILD)

dist-full: all
	@tools/install-packages packages/release/*.txt
	tools/make-archive $(BUILD) --with-compiler

deb: all
	@tools/install-packages packages/release/*.txt
	tools/make-deb $(BUILD)

wheel: all
	@tools/install-packages packages/release/*.txt
	tools/make-wheel $(BUILD)

install: all
	cmake --install $(BUILD) --prefix $(or $(prefix),$(PREFIX))

clean:
	rm -rf $(BUILD) $(BUILD)-sanitized
