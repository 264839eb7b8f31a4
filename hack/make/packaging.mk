IMAGE ?= syncproof:dev
E2E_IMAGE := $(abspath $(or $(CARGO_TARGET_DIR),target))/image

.PHONY: image e2e-image manifests lint-packaging check-package

# With Docker or Podman: `make image BUILDER=docker IMAGE=...`.
image:
	$(or $(BUILDER),buildah) build --tag $(IMAGE) .

# Builds only the Dockerfile's last stage, from files that are built on the host, so that no base image is needed.
e2e-image:
	hack/rootfs $(E2E_IMAGE)/build/rootfs
	PATH=$$(hack/tools buildah) && buildah --root $(E2E_IMAGE)/storage --runroot $(E2E_IMAGE)/run --storage-driver vfs \
		build --quiet --signature-policy hack/lib/image-policy.json --build-context build=$(E2E_IMAGE)/build \
		--tag oci-archive:$(E2E_IMAGE)/syncproof.tar .
	rm -rf $(E2E_IMAGE)/storage $(E2E_IMAGE)/run
	hack/tools helm >/dev/null

e2e: e2e-image
e2e: export SYNCPROOF_IMAGE_ARCHIVE := $(E2E_IMAGE)/syncproof.tar

manifests:
	hack/alert-rules > deploy/prometheus/rules.yaml

# A separate workflow checks security advisories, because they need the network and change without a commit.
lint-packaging:
	PATH=$$(hack/tools helm) && helm lint --quiet --strict charts/syncproof --set image.repository=syncproof
	PATH=$$(hack/tools actionlint) && actionlint .github/workflows/*.yaml
	PATH=$$(hack/tools cargo-deny) && cargo-deny --locked check licenses bans sources

check-package:
	hack/check-package
