FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make dist DIST_ARCHS="$(go env GOARCH)" DIST_OTHERS= \
    && install -D dist/dfd-server-linux-* /image/dfd-server \
    && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
    && install -d -m 1777 /image/tmp \
    && install -d -o 65532 -g 65532 /image/data

FROM scratch
COPY --from=build /image /
USER 65532:65532
WORKDIR /data
# A node on these addresses starts only with DFD_PASSWORD.
ENV DFD_LISTEN=0.0.0.0:5433 \
    DFD_HTTP_LISTEN=0.0.0.0:8433 \
    DFD_GOSSIP_LISTEN=0.0.0.0:7946 \
    DFD_RPC_LISTEN=0.0.0.0:7947
EXPOSE 5433 8433 7946 7946/udp 7947
ENTRYPOINT ["/dfd-server"]
