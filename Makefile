# `make demo` and `make test` each set up what they need in .venv. Stamp files there make a second run quick.

PYTHON ?= python3
VENV := $(CURDIR)/.venv
BIN := .venv/bin
STAMPS := .venv/stamps

.PHONY: demo test lint dev clean

demo: $(STAMPS)/package
	$(BIN)/nmoe demo vehicle

# One thread a process: the two workers, and the nodes that they start, already fill a small machine.
test: lint $(STAMPS)/messages
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(STAMPS)/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

dev: $(STAMPS)/messages

clean:
	rm -rf .venv build *.egg-info

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# The launch and parameter files are copied even by an editable install.
$(STAMPS)/package: setup.py setup.cfg package.xml $(wildcard launch/*.py config/*.* config/irsim/*) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	mkdir -p $(STAMPS) && touch $@

$(STAMPS)/tools: requirements-dev.txt setup.py | $(STAMPS)/package
	$(BIN)/pip install --quiet --requirement requirements-dev.txt --editable '.[train,cluster]'
	touch $@

# The ROS wheels hard-code the include folders of the machine that built them, so those are replaced first.
$(STAMPS)/wheels: requirements-dev.txt | $(STAMPS)/tools
	includes=$$($(BIN)/python -c 'import sysconfig, numpy; print(sysconfig.get_path("include") + ";" + numpy.get_include())') && \
	sed -i -E "s#/opt/python/[^;\"]*;/opt/python/[^;\"]*#$$includes#" .venv/share/*/cmake/*generator_pyExport.cmake
	touch $@

# Our own messages, and stand-ins for those of the stacks that the wheels lack. Two are built at a time.
INTERFACES := nmoe_msgs $(wildcard test/ros/interfaces/*_msgs)

$(STAMPS)/messages: $(shell find nmoe_msgs test/ros/interfaces -type f) $(STAMPS)/wheels
	$(MAKE) --no-print-directory --jobs 2 $(INTERFACES:%=$(STAMPS)/built/%)
	touch $@

.SECONDEXPANSION:
$(STAMPS)/built/%: $$(shell find $$* -type f) test/ros/interfaces/interfaces.cmake $(STAMPS)/wheels
	AMENT_PREFIX_PATH="$(VENV)" cmake -S $* -B .venv/build/$(@F) --log-level=WARNING -Wno-dev \
		-DCMAKE_INSTALL_PREFIX="$(VENV)" -DCMAKE_PREFIX_PATH="$(VENV)" -DPython3_EXECUTABLE="$(VENV)/bin/python" \
		-DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF -DCMAKE_INSTALL_MESSAGE=NEVER
	+AMENT_PREFIX_PATH="$(VENV)" cmake --build .venv/build/$(@F) --target install > .venv/build/$(@F).log
	mkdir -p $(@D) && touch $@
