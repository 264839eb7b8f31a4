.PHONY: test-harbor

# `make test-harbor HARBOR_CHART=path/to/harbor-helm` runs preflight on a checkout of goharbor/harbor-helm.
test-harbor:
	@test -f "$(HARBOR_CHART)/Chart.yaml" || { echo "set HARBOR_CHART to a checkout of goharbor/harbor-helm"; exit 1; }
	HARBOR_CHART="$(abspath $(HARBOR_CHART))" cargo test --locked --test cluster -- --ignored preflight::harbor
