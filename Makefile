# `make test T=restarts` runs only the tests whose names contain that word.
T ?=
# The tests mostly wait for the cluster, so more of them than there are cores can run at once.
export RUST_TEST_THREADS ?= 6

SCRIPTS := .ci/run $(shell grep -rlE '^\#(!.*sh| shellcheck shell)' hack)
SYNCPROOF := $(or $(CARGO_TARGET_DIR),target)/debug/syncproof

.PHONY: build demo screenshot test test-page e2e lint crds generate check-crds

# --examples makes Cargo select the same features as for the tests, so the dependencies are built only once.
build:
	cargo build --locked --bins --examples

demo: build
	cargo run --locked --quiet --example demo

# As root, Chromium starts only without its sandbox.
screenshot: build
	folder=$$(mktemp -d) && trap 'rm -r "$$folder"' EXIT && \
	cargo run --locked --quiet --example demo -- "$$folder/page.html" >/dev/null && \
	chromium --headless $$([ "$$(id -u)" = 0 ] && echo --no-sandbox) --disable-gpu --disable-background-networking \
		--hide-scrollbars --user-data-dir="$$folder" --window-size=1200,1250 \
		--screenshot=docs/images/page.png "file://$$folder/page.html"

test:
	cargo test --locked -- $(T)

test-page:
	cargo test --locked --test cluster -- --ignored commands::page::$(T)

# Only the test binary runs inside the cluster's network namespace. Cargo builds on the host, which has a network.
e2e:
	cargo test --locked --test cluster \
		--config 'target."cfg(unix)".runner = ["$(CURDIR)/hack/cluster", "run", "--node"]' -- --ignored e2e::$(T)

lint:
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo check --locked
	shellcheck --external-sources $(SCRIPTS)

# Build first, so that a compile error cannot leave the CRD file empty.
crds: build
	$(SYNCPROOF) crd > crds/driftreports.yaml
	cp crds/driftreports.yaml charts/syncproof/files/

# Rewrites every file that is generated from the source.
generate: crds
	UPDATE_DOCS=1 cargo test --locked --lib generate
	UPDATE_DOCS=1 cargo test --locked --test cluster documentation

check-crds: build
	@$(SYNCPROOF) crd | diff -u crds/driftreports.yaml - || { echo "crds/ is out of date: run 'make crds'"; exit 1; }

include $(wildcard hack/make/*.mk)
