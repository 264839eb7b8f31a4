.PHONY: e2e-csi

# Like `make e2e`, but runs the tests that need the real Secrets Store CSI driver and node-driver-registrar.
e2e-csi: export SYNCPROOF_TEST_TIMEOUT ?= 180
e2e-csi:
	@test -x "$(CSI_DRIVER_BIN)" -a -x "$(CSI_REGISTRAR_BIN)" || \
		{ echo "Set CSI_DRIVER_BIN and CSI_REGISTRAR_BIN to the absolute paths of their binaries."; exit 1; }
	cargo test --locked --test cluster \
		--config 'target."cfg(unix)".runner = ["$(CURDIR)/hack/cluster", "run", "--node"]' -- --ignored real_csi::$(T)
