.PHONY: e2e-argocd

# As `make e2e`, beside the Argo CD whose binary ARGOCD_BIN names.
e2e-argocd: export SYNCPROOF_TEST_TIMEOUT ?= 180
e2e-argocd:
	@test -x "$(ARGOCD_BIN)" || { echo "Set ARGOCD_BIN to the path of an argocd binary."; exit 1; }
	cargo test --locked --test cluster \
		--config 'target."cfg(unix)".runner = ["$(CURDIR)/hack/cluster", "run", "--node", "$(CURDIR)/hack/argocd"]' \
		-- --ignored argocd::real::$(T)
