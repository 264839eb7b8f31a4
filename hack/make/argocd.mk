.PHONY: e2e-argocd e2e-stackrox

# Like `make e2e`, but runs the tests that need a real Argo CD. ARGOCD_BIN is the path of its binary.
e2e-argocd: FILTER = argocd::real::$(T) --skip stackrox
# STACKROX_CHART is the path of the chart `central-services` in a checkout of stackrox/helm-charts.
e2e-stackrox: FILTER = argocd::real::pinned::stackrox --nocapture
e2e-stackrox: export STACKROX_CHART := $(abspath $(STACKROX_CHART))

e2e-argocd e2e-stackrox: export SYNCPROOF_TEST_TIMEOUT ?= 180
e2e-argocd e2e-stackrox:
	@test -x "$(ARGOCD_BIN)" || { echo "Set ARGOCD_BIN to the path of an argocd binary."; exit 1; }
	hack/tools helm kubectl kustomize >/dev/null
	cargo test --locked --test cluster \
		--config 'target."cfg(unix)".runner = ["$(CURDIR)/hack/cluster", "run", "--node", "$(CURDIR)/hack/argocd"]' \
		-- --ignored $(FILTER)
