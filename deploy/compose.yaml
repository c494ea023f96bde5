# Three nodes, with their warehouse in a MinIO bucket. See docs/deployment.md.
# Each makes its own certificate, so the console is at https://127.0.0.1:8433.
name: dfd

x-node: &node
  build: ..
  restart: on-failure # such as when the store is not up yet
  stop_grace_period: 30s # longer than --drain-timeout
  depends_on: [store]
  environment:
    DFD_PASSWORD: ${DFD_PASSWORD:?the password of the superuser dfd}
    DFD_CLUSTER_SECRET: ${DFD_CLUSTER_SECRET:?a long random text}
    DFD_WAREHOUSE: s3://dfd/warehouse
    DFD_JOIN: node1:7946,node2:7946,node3:7946
    DFD_MEMORY_LIMIT: 2GB # the three share one machine
    DFD_CACHE_SIZE: 2GB # in each container's /tmp, beside its spills
    AWS_ENDPOINT_URL: http://store:9000
    AWS_ACCESS_KEY_ID: dfd
    AWS_SECRET_ACCESS_KEY: ${STORE_PASSWORD:?a password for MinIO, of at least 8 characters}

services:
  node1:
    <<: *node
    ports: ["127.0.0.1:5433:5433", "127.0.0.1:8433:8433"]
  node2:
    <<: *node
    ports: ["127.0.0.1:5434:5433", "127.0.0.1:8434:8433"]
  node3:
    <<: *node
    ports: ["127.0.0.1:5435:5433", "127.0.0.1:8435:8433"]

  store:
    image: quay.io/minio/minio:RELEASE.2025-04-22T22-12-26Z
    # A folder at the top of the drive is a bucket.
    entrypoint: [sh, -c, "mkdir -p /data/dfd && exec minio server /data"]
    environment:
      MINIO_ROOT_USER: dfd
      MINIO_ROOT_PASSWORD: ${STORE_PASSWORD}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    volumes: [store:/data]

volumes:
  store:
