.PHONY: e2e-argocd

# Like `make e2e`, but runs the tests that need a real Argo CD. ARGOCD_BIN is the path of its binary.
e2e-argocd: export SYNCPROOF_TEST_TIMEOUT ?= 180
e2e-argocd:
	@test -x "$(ARGOCD_BIN)" || { echo "Set ARGOCD_BIN to the path of an argocd binary."; exit 1; }
	hack/tools helm kubectl kustomize >/dev/null
	cargo test --locked --test cluster \
		--config 'target."cfg(unix)".runner = ["$(CURDIR)/hack/cluster", "run", "--node", "$(CURDIR)/hack/argocd"]' \
		-- --ignored argocd::real::$(T)
