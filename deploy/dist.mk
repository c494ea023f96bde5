# Binaries and their checksums, in dist/. Those for Linux are static, and have the C parser.
# Each of its architectures needs its gcc. Where one is missing, apt-get is asked for it.
# The other systems get the parser as WebAssembly, and so need no C compiler.

DIST_ARCHS := amd64 arm64
DIST_OTHERS := darwin-arm64 darwin-amd64 windows-amd64.exe
DIST_BINARIES := $(addprefix dfd-server-,$(addprefix linux-,$(DIST_ARCHS)) $(DIST_OTHERS))
CC_amd64 := x86_64-linux-gnu-gcc
CC_arm64 := aarch64-linux-gnu-gcc
CC_$(shell go env GOHOSTARCH) := $(CC)
DEBIAN_amd64 := gcc-x86-64-linux-gnu libc6-dev-amd64-cross
DEBIAN_arm64 := gcc-aarch64-linux-gnu libc6-dev-arm64-cross

# $(call need,PROGRAM,PACKAGES) installs Debian's packages unless the program is on PATH.
need = command -v $(1) >/dev/null || { apt-get update -q && apt-get install -qy --no-install-recommends $(2); } || \
	{ echo "$(1) is needed: on Debian, install $(2)" >&2; exit 2; }

.PHONY: dist $(addprefix dist/,$(DIST_BINARIES))

dist: $(addprefix dist/,$(DIST_BINARIES))
	cd dist && sha256sum $(DIST_BINARIES) >SHA256SUMS

# With these tags nothing calls the parts of glibc that load other libraries.
$(addprefix dist/dfd-server-linux-,$(DIST_ARCHS)): dist/dfd-server-linux-%:
	@$(call need,$(CC_$*),$(DEBIAN_$*))
	CGO_ENABLED=1 GOOS=linux GOARCH=$* CC=$(CC_$*) go build -trimpath -tags netgo,osusergo \
		-ldflags '-s -w -linkmode external -extldflags -static' -o $@ ./cmd/dfd-server

$(addprefix dist/dfd-server-,$(DIST_OTHERS)): dist/dfd-server-%:
	CGO_ENABLED=0 GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$(basename $*))) \
		go build -trimpath -ldflags '-s -w' -o $@ ./cmd/dfd-server
