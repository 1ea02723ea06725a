# docker buildx build --platform linux/amd64,linux/arm64,linux/arm/v7 -t facerec .
# Add --build-arg TAGS=edge,nethttpomithttp2,urfave_cli_no_docs for the small binary, which cannot train or pull.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG GOFLAGS=-trimpath
ARG TARGETOS TARGETARCH TARGETVARIANT TAGS VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH GOARM=$([ "$TARGETVARIANT" = v6 ] && echo 6 || echo 7) go build -buildvcs=false -tags "$TAGS" -ldflags "-s -w -X main.version=$VERSION" -o "${ROOT:-/image}/facerec" ./cmd/facerec
RUN root=${ROOT:-/image} && install -d -m 1777 "$root/tmp" && install -d -o 65532 -g 65532 "$root/data" && install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt" && install -d "$root/usr/share" && cp -r /usr/share/zoneinfo "$root/usr/share"

FROM scratch
COPY --from=build /image /
USER 65532:65532
# The model, the gallery and the keys go to /data/facerec.
ENV XDG_DATA_HOME=/data
VOLUME /data
WORKDIR /data
ENTRYPOINT ["/facerec"]
CMD ["--help"]
