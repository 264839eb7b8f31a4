.PHONY: bench bench-check bench-preflight soak soak-short fuzz

# `make bench ARGS='memory --scale 0.1'`; see benches/README.md, or ARGS=--help.
bench:
	cargo bench --locked --bench scale --config 'target."cfg(unix)".runner = ["$(CURDIR)/hack/bench"]' -- $(ARGS)

bench-check:
	PATH=$$(hack/tools helm kubectl) && cargo bench --locked --bench check

bench-preflight: CHARTS ?= tests/charts/*/
bench-preflight:
	PATH=$$(hack/tools helm) && cargo bench --locked --bench preflight -- $(CHARTS)

# The soak test uses the debug build, in which an arithmetic overflow panics.
soak:
	cargo test --locked --bench soak -- $(ARGS)

soak-short:
	cargo test --locked --bench soak -- --workloads 24 --rotations 72 $(ARGS)

# `make test` runs the same property tests, with a few cases and a fixed seed.
CASES ?= 20000
SEED ?= $(shell date +%s)
fuzz:
	SYNCPROOF_FUZZ_CASES=$(CASES) SYNCPROOF_FUZZ_SEED=$(SEED) cargo test --locked --lib fuzz
