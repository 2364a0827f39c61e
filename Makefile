# A front for CMake. `make` only builds; the other goals first install what they need.
WITH_TOOLS := scripts/with-tools
PYTEST := $(WITH_TOOLS) python -m pytest

PREFIX ?= /usr/local

.PHONY: all demo test faults bench lint format install wheel deb clean

all:
	cmake -S . -B build -G Ninja
	cmake --build build

demo:
	scripts/setup demo
	$(MAKE) --no-print-directory all
	$(WITH_TOOLS) scripts/demo

test:
	scripts/setup test
	cmake -S . -B build -G Ninja -DGPUMAKE_TESTS=ON
	cmake -S . -B build/sanitize -G Ninja -DGPUMAKE_TESTS=ON -DGPUMAKE_SANITIZE=ON -DCMAKE_BUILD_TYPE=Debug
	cmake --build build
	cmake --build build/sanitize
	cd build && ctest --output-on-failure
	cd build/sanitize && ctest --output-on-failure
	$(PYTEST) --gpumake=build/sanitize/gpumake -m "not slow"
	$(PYTEST) --gpumake=build/gpumake

faults: all
	scripts/setup test
	$(WITH_TOOLS) python tests/cli/faults.py --seed $(or $(SEED),1) --faults $(or $(FAULTS),1000)

# SUITES names some of them. COMPILE_COMMANDS is a compile_commands.json to replay instead.
bench:
	scripts/setup bench
	$(MAKE) --no-print-directory all
	$(WITH_TOOLS) python bench/run.py $(if $(COMPILE_COMMANDS),launcher,$(SUITES))

lint:
	scripts/setup lint
	cmake -S . -B build -G Ninja -DGPUMAKE_TESTS=ON
	$(WITH_TOOLS) scripts/lint

format:
	$(WITH_TOOLS) scripts/lint --fix

install: all
	cmake --install build --prefix "$(PREFIX)"

wheel:
	scripts/setup wheel
	$(WITH_TOOLS) packaging/wheel build/wheel build/dist

deb: all
	packaging/debian-package build build/dist

clean:
	rm -rf build
