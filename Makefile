# A front for CMake. `make` only builds; the other goals first install what they need.
WITH_TOOLS := scripts/with-tools
PYTEST := $(WITH_TOOLS) python -m pytest

PREFIX ?= /usr/local

.PHONY: all test faults lint format clean
.PHONY: install wheel deb

all:
	cmake -S . -B build -G Ninja
	cmake --build build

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
