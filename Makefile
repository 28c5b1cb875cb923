# `make demo` and `make test` work in a fresh clone. Both create .venv when it is missing.
PYTHON ?= $(or $(shell command -v python$(file <.python-version)),python3)
BIN := .venv/bin
INSTALLED := .venv/installed
COMPILED := .venv/compiled
GAZEBO := .gazebo/installed
LONG_TESTS := test/tune/test_twin_fitting.py test/test_tutorial.py test/simulators/test_gazebo.py test/training
CONDA ?= $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))

# .venv has its own ROS, which must not mix with one that the shell has sourced.
unexport AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH PYTHONPATH RMW_IMPLEMENTATION
unexport ROS_DISTRO ROS_PYTHON_VERSION ROS_VERSION _ROS_WHEELS_BOOTSTRAP_COMPLETE
export LD_LIBRARY_PATH := $(shell echo "$$LD_LIBRARY_PATH" | tr : '\n' | grep -v -e /opt/ros/ -e /install/ | paste -sd: -)

.PHONY: demo test test-long lint bench install gazebo

demo: install
	$(BIN)/ipd demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(addprefix --ignore ,$(LONG_TESTS))

# A file stays on one worker, so that its fitted twin or trained network is made once.
test-long: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(LONG_TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: install
	$(BIN)/python bench/run.py

gazebo: install $(GAZEBO)
	PATH="$(CURDIR)/.gazebo/bin:$$PATH" $(BIN)/ipd demo --simulator gazebo

# Gazebo's bindings run in a process of their own, on the Python that they are built for.
$(GAZEBO):
	@test -n "$(CONDA)" || { echo "Gazebo comes from conda-forge. Install micromamba, mamba or conda first."; exit 2; }
	$(CONDA) create --yes --prefix "$(CURDIR)/.gazebo" --override-channels --channel conda-forge \
		gz-sim=10 gz-sim-python gz-transport-python gz-msgs-python mesalib python=3.11
	touch $@

# pip compiles what it copies, and not what it installs as editable.
install: $(INSTALLED) $(COMPILED)
	@$(BIN)/python -m compileall -q ros2_ipd

$(INSTALLED): pyproject.toml setup.py requirements.txt CMakeLists.txt $(wildcard msg/* launch/*.py config/*)
	@test -x $(BIN)/pip || $(PYTHON) -c 'import sys; sys.exit(sys.version_info >= (3, 15))' || \
		{ echo "ROS has no wheels for Python 3.15 yet. Install 3.14, or name it with PYTHON=."; exit 2; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -e '.[dev]'
# The classic YOLOv5 code makes a checkpoint for one test. Its dependencies are not needed.
	$(BIN)/pip install --no-deps yolov5==7.0.14
	touch $@

# Numba notices a change to a function's own file, and not to the files of those that it calls.
$(COMPILED): $(shell grep -rl --include='*.py' '^@compiled\|^@inlined' ros2_ipd) | $(INSTALLED)
	find ros2_ipd -name '*.nb[ic]' -delete
	touch $@
