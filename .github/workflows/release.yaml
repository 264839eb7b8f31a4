# A tag vX.Y.Z publishes the image and the chart to this repository's registry, and the binaries as a release.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-24.04
    outputs:
      version: ${{ steps.names.outputs.version }}
      image: ${{ steps.names.outputs.image }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: names
        name: The crate and the chart have the tag's version
        run: |
          version=${GITHUB_REF_NAME#v}
          grep -Fx "version = \"$version\"" Cargo.toml
          grep -Fx "version: $version" charts/syncproof/Chart.yaml
          grep -Fx "appVersion: $version" charts/syncproof/Chart.yaml
          printf 'version=%s\nimage=ghcr.io/%s\n' "$version" "${GITHUB_REPOSITORY,,}" >>"$GITHUB_OUTPUT"

  ci:
    needs: version
    uses: ./.github/workflows/ci.yaml

  linux:
    needs: [version, ci]
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, arch: amd64}
          - {runner: ubuntu-24.04-arm, arch: arm64}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      IMAGE: ${{ needs.version.outputs.image }}:${{ needs.version.outputs.version }}-${{ matrix.arch }}
      ARCHIVE: syncproof-${{ needs.version.outputs.version }}-linux-${{ matrix.arch }}.tar.gz
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker build --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --tag "$IMAGE" .
      - run: |
          sudo apt-get update && sudo apt-get install -y musl-tools
          rustup toolchain install 1.95 --profile minimal && rustup default 1.95
          hack/download "$ARCHIVE"
      - run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN" && docker push "$IMAGE"
        env:
          TOKEN: ${{ github.token }}
      - uses: actions/upload-artifact@v4
        with:
          name: linux-${{ matrix.arch }}
          path: ${{ env.ARCHIVE }}

  macos:
    needs: [version, ci]
    strategy:
      matrix:
        include:
          - {target: x86_64-apple-darwin, arch: amd64}
          - {target: aarch64-apple-darwin, arch: arm64}
    runs-on: macos-15
    env:
      TARGET: ${{ matrix.target }}
      ARCHIVE: syncproof-${{ needs.version.outputs.version }}-darwin-${{ matrix.arch }}.tar.gz
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: |
          rustup toolchain install 1.95 --profile minimal --target "$TARGET"
          cargo +1.95 build --locked --release --target "$TARGET"
          tar -czf "$ARCHIVE" LICENSE -C "target/$TARGET/release" syncproof
      - uses: actions/upload-artifact@v4
        with:
          name: darwin-${{ matrix.arch }}
          path: ${{ env.ARCHIVE }}

  publish:
    needs: [version, linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      IMAGE: ${{ needs.version.outputs.image }}
      VERSION: ${{ needs.version.outputs.version }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: One image for both architectures
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$IMAGE:$VERSION" "$IMAGE:$VERSION-amd64" "$IMAGE:$VERSION-arm64"
      - name: The chart, pointed at that image and at this tag's runbook
        run: |
          PATH=$(hack/tools helm)
          runbook=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/docs/metrics-and-alerts.md
          sed -i -e '/# Required: where you pushed/d' -e "s|^  repository: \"\"|  repository: $IMAGE|" \
            -e "s|^  runbookUrl: \"\"|  runbookUrl: $runbook|" charts/syncproof/values.yaml
          hack/alert-rules >dist/syncproof-rules.yaml
          helm package charts/syncproof --destination dist
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm push "dist/syncproof-$VERSION.tgz" "oci://${IMAGE%/*}/charts"
      - name: The release
        run: |
          (cd dist && sha256sum syncproof-* >SHA256SUMS)
          flags=(--verify-tag --generate-notes)
          if [[ $VERSION == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" dist/*
