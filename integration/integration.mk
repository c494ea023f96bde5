# Tests with outside programs. Each folder here has a test.mk with its targets:
#
#	.PHONY: test-thing
#	bin/env/thing: CONDA_PACKAGES := thing-server=2
#	test-thing: bin/dfd-server | bin/env/thing
#		$(call integration-test,thing)

# A conda-forge environment. A failed installation leaves no folder behind.
bin/env/%:
	@command -v micromamba >/dev/null || { echo "micromamba is needed to install: $(CONDA_PACKAGES)" >&2; exit 2; }
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --override-channels -c conda-forge \
		$(foreach package,$(CONDA_PACKAGES),'$(package)') || { rm -rf $@; exit 1; }

# Runs one folder's tests, with the programs of the target's environments first on PATH.
INTEGRATION_FLAGS :=
integration-test = PATH="$(subst /bin: ,/bin:,$(foreach env,$(filter bin/env/%,$|),$(CURDIR)/$(env)/bin:))$$PATH" \
	DFD_SERVER_BINARY=$(CURDIR)/bin/dfd-server go test -C integration -count=1 $(INTEGRATION_FLAGS) ./$(1)/...

include $(wildcard integration/*/test.mk)
