# The image of the shards. Build it from the checkout that the coordinator was built from:
#   docker build -f deploy/Dockerfile -t REGISTRY/pairsweep:TAG .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 make build

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/pairsweep /pairsweep
USER 65532:65532
ENTRYPOINT ["/pairsweep"]
