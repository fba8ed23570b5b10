CARGO ?= cargo
CFLAGS ?= -O2
PREFIX ?= /usr/local
export PREFIX LIBDIR DESTDIR
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
RELEASE := $(TARGET)/release
VENV := $(TARGET)/python
C_EXAMPLES := $(patsubst examples/%.c,$(RELEASE)/c/%,$(wildcard examples/*.c))
# The fuzz targets need a C++ compiler.
TESTED := --workspace --exclude arm-fuzz
# Apart from the workspace, whose own recorder the feature would otherwise switch off.
DISABLED := --manifest-path tests/disabled/Cargo.toml --target-dir $(TARGET)
# Also apart, so that only the benchmark builds other tracers.
RUST_CONTENDERS := --manifest-path benches/rust/Cargo.toml

.PHONY: all build install uninstall demo demo-build demo-why demo-samba bench soak loom lint python inferno
.PHONY: test test-all test-build test-product test-servers test-others test-stalls
.PHONY: test-packages test-seeds test-disabled test-spark test-newest

all: build $(C_EXAMPLES) $(RELEASE)/arm-null/libarm.so

# The whole-product tests run this same command, so they share its output.
build:
	@$(CARGO) build --release

define COMPILE_EXAMPLE
@mkdir -p $(@D)
@$(CC) $(CFLAGS) -g -Wall -Wextra -Werror -pthread -Iarm-sys/include $< -o $@ \
	-L$(RELEASE) -Wl,-rpath,$(RELEASE) -larm
endef

$(RELEASE)/c/%: examples/%.c $(wildcard arm-sys/include/*.h) | build
	$(COMPILE_EXAMPLE)

$(RELEASE)/arm-null/libarm.so: arm-sys/null/arm_null.c $(wildcard arm-sys/include/*.h)
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -Wall -Wextra -Werror -shared -fPIC -Iarm-sys/include $< -o $@ \
		-Wl,-soname,libarm.so

# Under sudo, or without Cargo, it installs what make last built. packaging/files.list says what.
install: $(if $(SUDO_USER),,$(if $(shell command -v $(CARGO)),all))
	@packaging/install.sh install "$(RELEASE)"

uninstall:
	@packaging/install.sh uninstall

# test-deb follows the administrator's guide in a clean Debian guest. It needs mmdebstrap and QEMU,
# and calls sudo.
.PHONY: deb test-deb
deb: all
	@packaging/deb.sh "$(RELEASE)" "$(TARGET)/debian"

test-deb: deb
	@tests/debian/run.sh "$(TARGET)/debian" "$(TARGET)/debian-root"

demo: $(TARGET)/demo/file_server $(TARGET)/demo/file_client
	@examples/demo.sh $^ $(TARGET)/debug/arm-report

# The real libarm, and the arm-report that is quickest to build. That one is not for installing.
demo-build:
	@$(CARGO) build --release -p arm-sys
	@$(CARGO) build -p arm-report --no-default-features

$(TARGET)/demo/%: examples/%.c $(wildcard arm-sys/include/*.h) | demo-build
	$(COMPILE_EXAMPLE)

# A slowdown that `why` explains from the log, and one that needs the watcher.
demo-why: build $(RELEASE)/c/hidden_lock
	@rm -f $(TARGET)/why.log $(TARGET)/hidden.log
	@ARM_LOG=$(TARGET)/why.log $(RELEASE)/shared-volume
	@$(RELEASE)/arm-report why read $(TARGET)/why.log
	@printf '\nAnother server, whose slowdown no transaction brackets, under arm-watch:\n\n'
	@$(RELEASE)/arm-report run --watch -o $(TARGET)/hidden.log -- $(RELEASE)/c/hidden_lock >/dev/null
	@$(RELEASE)/arm-report why lookup $(TARGET)/hidden.log

# Needs smbd and smbclient. It serves 127.0.0.1 only, from a temporary folder.
demo-samba: build
	@examples/samba/demo.sh $(RELEASE)/libarm_preload.so $(RELEASE)/arm-report $(TARGET)/samba.log $(PORT)

# Needs only Rust and a C compiler.
test: test-disabled
	$(CARGO) test $(TESTED)

# Adds the tests that need root, or the tools that .ci/run installs.
test-all: test-disabled test-product test-stalls test-packages test-seeds

test-build:
	$(CARGO) test $(TESTED) --no-run

test-product: test-servers test-others

# These mostly wait, so they can run beside test-others.
SERVERS := ganesha nfs prometheus samba
test-servers:
	$(CARGO) test $(TESTED) --no-fail-fast $(SERVERS:%=--test %) -- --include-ignored

# Under a runner, the examples in the docs would share one process.
test-others: node_modules python inferno
	$(CARGO) test $(TESTED) --no-fail-fast --doc -- --include-ignored
	$(CARGO) test $(TESTED) --no-fail-fast --tests \
		--config 'target."cfg(unix)".runner = ["tests/all-but.sh", "$(SERVERS)"]' \
		-- --include-ignored --skip crates:: --skip watched::

# The watcher sees whatever else runs, so nothing may run beside these.
test-stalls:
	$(CARGO) test $(TESTED) --test watch --test manual -- --include-ignored watched::

# These tests only compile, so they can run beside the rest.
test-packages:
	$(CARGO) test $(TESTED) --no-fail-fast --tests --quiet -- --include-ignored crates::

# With -p, other features would have everything compiled again.
test-seeds:
	$(CARGO) test --workspace --test seeds

test-disabled:
	$(CARGO) test $(DISABLED)
	$(CARGO) test $(DISABLED) --features disabled

# The fleet's queries on Spark with two executors, on 127.0.0.1. Needs Java 17 or later.
test-spark: $(TARGET)/spark/installed
	SPARK_VENV=$(<D) $(CARGO) test -p arm-tests --test fleet -- --ignored the_queries

# The servers' tests on the newest Samba, Ganesha and kernel of a later Debian suite. Needs root.
# PART=samba, ganesha or nfs runs one part, FILTER chooses tests, and FETCH=no asks no mirror.
SUITE ?= sid
NEWEST ?= $(TARGET)/newest
test-newest:
	@CARGO="$(CARGO)" tests/newest/run.sh $(SUITE) "$(NEWEST)/$(SUITE)" $(FILTER)

# docs/performance.md says what it needs. BENCH=pair, report, import, samba, ganesha or watch runs one comparison.
bench: python
ifneq ($(filter pair,$(or $(BENCH),pair)),)
	@$(CARGO) clippy --quiet --release --locked $(RUST_CONTENDERS) \
		--target-dir $(TARGET)/rust-contenders -- -D warnings
endif
	@$(CARGO) bench --quiet -p arm-benches --bench peers -- $(BENCH)

# Writes about 8 GB under the target folder. MILLIONS=20 makes a shorter run.
soak:
	@$(CARGO) bench --quiet -p arm-tests --bench soak -- $(MILLIONS)

# Replays an hour of load into `arm-report serve`. MINUTES=600 makes a longer run.
.PHONY: soak-serve
soak-serve:
	@$(CARGO) bench --quiet -p arm-tests --bench soak-serve -- $(MINUTES)

# Plants faults and scores `arm-report diagnose`, for some minutes. Needs root and a quiet machine.
# REPEATS, SEED and FILTER choose the runs. RESCORE=path/to/arm-report scores the saved ones again.
.PHONY: scoreboard
scoreboard:
	@$(CARGO) bench --quiet -p arm-tests --bench scoreboard -- $(REPEATS:%=--repeats %) \
		$(SEED:%=--seed %) $(FILTER:%=--filter %) $(addprefix --rescore ,$(abspath $(RESCORE)))

# Its own folder, since other flags would rebuild everything in the usual one.
loom:
	RUSTFLAGS="--cfg loom" $(CARGO) test --target-dir $(TARGET)/loom -p arm-core --test loom

# The HTML page's tests in Firefox, where test-product runs them in Chromium.
.PHONY: test-firefox
FIREFOX ?= firefox-esr
test-firefox: node_modules
	FIREFOX=$(FIREFOX) $(CARGO) test $(TESTED) --test cli -- --ignored html::

# The HTML page's linters, and the driver of its tests.
node_modules: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

# Python's linters, and the readers that the exports are tested with.
python: $(VENV)/installed

$(VENV)/installed: tests/python/requirements.txt
$(TARGET)/spark/installed: tests/python/requirements-spark.txt
$(VENV)/installed $(TARGET)/spark/installed:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	@touch $@

# Draws the folded export in a test. Its licence, the CDDL, keeps it a tool that nothing links.
inferno: $(TARGET)/inferno/bin/inferno-flamegraph

$(TARGET)/inferno/bin/inferno-flamegraph:
	CARGO_PROFILE_DEV_DEBUG=false $(CARGO) install --quiet --locked --debug --root $(TARGET)/inferno \
		inferno@0.12.8 --no-default-features --features cli --bin inferno-flamegraph

lint: node_modules python
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets -- -D warnings
	@# With the examples, it has the features of the line above, and reuses what that has checked.
	RUSTDOCFLAGS="-D warnings" $(CARGO) doc $(TESTED) --no-deps --lib --examples
	RUSTDOCFLAGS="-D warnings" $(CARGO) doc -p arm-core --no-deps
	@# A feature that any member turns on would reach libarm.
	test "$$($(CARGO) tree --workspace -e normal,build -i arm-core --depth 0 -f '[{f}]')" = '[]'
	$(CARGO) clippy -p arm-core -- -D warnings
	$(CARGO) clippy -p arm-core --features async -- -D warnings
	$(CARGO) clippy -p arm-core --features disabled,tracing -- -D warnings
	$(CARGO) clippy -p arm-report --no-default-features -- -D warnings
	$(CARGO) fmt --manifest-path tests/disabled/Cargo.toml --check
	$(CARGO) clippy $(DISABLED) --all-targets --features disabled -- -D warnings
	$(CARGO) fmt $(RUST_CONTENDERS) --check
	npm run --silent lint
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	perl -wc tests/support/stat_client.pl
	perlcritic --quiet --harsh tests/support/stat_client.pl
	shellcheck .ci/run $$(git ls-files '*.sh' '*.prerm')
