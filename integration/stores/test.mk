# One suite on MinIO, Azurite and fake-gcs-server, and tables read through moto's Glue. It needs npm.
.PHONY: test-stores
bin/env/moto: CONDA_PACKAGES := python=3.12 moto flask flask-cors pyparsing
test-stores: bin/dfd-server | bin/env/minio bin/env/moto bin/env/azurite bin/env/fake-gcs-server
	$(call integration-test,stores)

bin/env/azurite:
	npm install --global --prefix $@ --ignore-scripts --no-audit --no-fund --loglevel error azurite@3.37.0 || { rm -rf $@; exit 1; }

bin/env/fake-gcs-server:
	GOBIN=$(CURDIR)/$@/bin go install github.com/fsouza/fake-gcs-server@v1.56.1
