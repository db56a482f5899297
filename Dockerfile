# docker build -t tenantry .                         the image
# docker build --target package --output dist .      the Debian package, in dist/
#
# BASE is any Debian 12. The image takes its libraries and certificate authorities from it.
ARG BASE=docker.io/library/debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY dev ./
COPY devtools/*.sh devtools/
# CPack finds the package's dependencies with dpkg-dev and file. Python groups the sources, and runs the training.
RUN ./dev deps && apt-get install -y -qq --no-install-recommends ca-certificates dpkg-dev file openssl python3

COPY . .
# How many files are compiled at once; each needs up to 1.5 GB. The default is one for each core.
ARG JOBS
RUN --mount=type=cache,target=/ccache export CCACHE_DIR=/ccache \
 && cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=OFF \
 && CMAKE_BUILD_PARALLEL_LEVEL=$JOBS devtools/optimise.sh build
RUN cpack --config build/CPackConfig.cmake -B /dist && deploy/image/make-root.sh build/tenantry /image

FROM scratch AS package
COPY --from=build /dist/*.deb /

FROM scratch
LABEL org.opencontainers.image.title="Tenantry" \
      org.opencontainers.image.description="A multi-tenant proxy for Kafka"
COPY --from=build /image /
ENV PATH=/usr/bin
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
EXPOSE 8081 9092-9102 9644
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["tenantry", "health"]
STOPSIGNAL SIGTERM
ENTRYPOINT ["tenantry"]
CMD ["serve"]
