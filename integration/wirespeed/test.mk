# The protocol's speed beside that of the PostgreSQL 17 at the DSN in POSTGRES.
WIRE_SPEED_FLAGS :=
.PHONY: wire-speed
wire-speed: bin/dfd-server bin/launch
	@test -n "$(POSTGRES)" || { echo "set POSTGRES to the DSN of a PostgreSQL 17" >&2; exit 2; }
	go build -C integration -o ../bin/wirespeed ./wirespeed
	bin/launch -nodes 1 bin/wirespeed $(WIRE_SPEED_FLAGS) {dsn} '$(POSTGRES)'
