# The build image needs Rust 1.95 or later, a C compiler, static glibc 2.34 or later, and Debian's CA bundle.
ARG BUILD_IMAGE=docker.io/library/rust:1.95-bookworm
ARG RUNTIME_IMAGE=scratch

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY . .
# No cache mounts: builders without BuildKit, such as `az acr build`, refuse them.
RUN hack/rootfs /rootfs --release

FROM ${RUNTIME_IMAGE}
LABEL org.opencontainers.image.title=syncproof org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /rootfs /
ENV PATH=/usr/local/bin:/usr/bin:/bin
USER 65532:65532
EXPOSE 9090
ENTRYPOINT ["/usr/local/bin/syncproof", "run"]
