# build, run and test need only Go. race and bench also need a C compiler.

GOLANGCI_LINT_VERSION := 2.12.2
GOLANGCI_LINT := $(or $(shell command -v golangci-lint),$(CURDIR)/bin/golangci-lint)

# The poison tag overwrites buffers when they are reused, so that a test fails
# if anything keeps a batch for longer than it may.
TEST_FLAGS := -tags poison
PACKAGES := ./...

# For torture; see docs/reliability.md.
SEED := $(shell date +%s)
FUZZ_TIME := 5m

# For bench. SET is a list of name=value settings for the nodes. PIN=1 gives each
# node one thread and a core of its own.
SUITE := tpch
SCALE := 1
NODES := 1
SET :=
PIN :=
RACE_FLAGS :=
GROWTH_FLAGS :=
BENCH_DATA := data/$(SUITE)-$(SCALE)

# For conformance: outside test suites, which are not part of this repository.
SHARED := ../shared
CONFORMANCE := $(SHARED)/conformance/run-slt {dsn} $(SHARED)/conformance/slt

# Go decides for itself whether a program is out of date.
.PHONY: build sample run test race torture faults fuzz lint bench growth scaling conformance compare bin/dfd-server bin/launch bin/race

build: bin/dfd-server

sample:
	go run ./internal/cmd/sample data/sample

# Three nodes on the sample data set, until Ctrl-C.
run: bin/dfd-server bin/launch sample
	@bin/launch -nodes 3 -usual-ports -warehouse data/warehouse -path data/sample \
		-try 'select country, count(*) as orders, sum(total) as revenue from orders join customers using (customer_id) group by 1 order by 3 desc'

test:
	go test $(TEST_FLAGS) $(PACKAGES)

race:
	go test -race $(TEST_FLAGS) $(PACKAGES)

torture: faults fuzz

faults:
	TORTURE_SEED=$(SEED) go test -p 1 -count 1 -timeout 1h -run '^TestTorture' $(TEST_FLAGS) $(PACKAGES)

# Go fuzzes one target at a time, and by default spends a minute shrinking each new input.
fuzz:
	@set -e; for dir in $$(go list -f '{{.Dir}}' $(PACKAGES)); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p' $$dir/*.go); do \
			echo "$$target in $$dir"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 100x $(TEST_FLAGS) $$dir; \
		done; \
	done

# The linter's cache names the files of whichever checkout filled it, so each has its own.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint: $(GOLANGCI_LINT)
	@status=0; for module in . bench examples integration; do \
		echo "$$module"; (cd $$module && $(GOLANGCI_LINT) run) || status=$$?; \
	done; exit $$status

.PHONY: test-examples test-examples-tpch
test-examples:
	go test -C examples $(TEST_FLAGS) ./...

# TPC-H on three nodes over the example transport, checked against DuckDB.
test-examples-tpch: bin/race
	test -d data/tpch-0.1/queries || bin/race gen tpch 0.1 data/tpch-0.1
	DFD_RACE_BINARY=$(CURDIR)/bin/race DFD_TPCH_DATA=$(CURDIR)/data/tpch-0.1 \
		go test -C examples -count=1 -v -run TPCH $(TEST_FLAGS) ./unixsocket

# The same queries on dfd and on DuckDB; see bench/README.md.
bench: bin/dfd-server bin/launch bin/race
	test -d $(BENCH_DATA)/queries || bin/race gen $(SUITE) $(SCALE) $(BENCH_DATA)
	bin/launch -nodes $(NODES) $(if $(PIN),-pin,-divide-cores) $(addprefix -set ,$(SET)) bin/race run $(RACE_FLAGS) {dsn} $(BENCH_DATA)

# What takes too much more time or memory at ten times the size; see bench/README.md.
growth:
	go run ./internal/cmd/growth $(GROWTH_FLAGS)

# Checks the answers on up to 100 nodes, and counts the network's work, on the data of "make bench".
scaling: bin/race
	test -d $(BENCH_DATA)/queries || bin/race gen $(SUITE) $(SCALE) $(BENCH_DATA)
	go run ./internal/cmd/scaling $(addprefix -set ,$(SET)) $(BENCH_DATA)

# Prints both tables even if the first has failures. The three nodes get the settings in SET.
conformance: bin/dfd-server
	@test -d $(SHARED)/conformance || { echo "no conformance suites in $(SHARED); set SHARED to their folder" >&2; exit 2; }
	@status=0; \
	echo "One node"; \
	$(SHARED)/with-cluster -n 1 -b bin/dfd-server $(CONFORMANCE) || status=$$?; \
	echo "Three nodes, dfd.distribute = always"; \
	$(SHARED)/with-cluster -n 3 -b bin/dfd-server $(addprefix -f=--set=,dfd.distribute=always $(SET)) $(CONFORMANCE) || status=$$?; \
	exit $$status

# Random queries on dfd and on the PostgreSQL 17 at the DSN in POSTGRES.
compare: bin/dfd-server bin/launch
	@test -n "$(POSTGRES)" || { echo "set POSTGRES to the DSN of a PostgreSQL 17 with the built-in C.UTF-8 locale" >&2; exit 2; }
	go build -o bin/randomquery ./sqllogictest/cmd/randomquery
	bin/launch -nodes 1 bin/randomquery {dsn} '$(POSTGRES)'
	for exchange in broadcast shuffle; do \
		bin/launch -nodes 3 -set dfd.distribute=always -set dfd.join_distribution=$$exchange bin/randomquery {dsn} '$(POSTGRES)' || exit; \
	done

bin/dfd-server:
	go build -o $@ ./cmd/dfd-server

bin/launch:
	go build -o $@ ./internal/cmd/launch

bin/race:
	go build -C bench -o ../$@ .

$(CURDIR)/bin/golangci-lint:
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)

include deploy/dist.mk integration/integration.mk
