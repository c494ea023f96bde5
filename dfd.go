// Package dfd embeds a SQL engine for analytics that speaks PostgreSQL's
// dialect and protocol.
//
// [Open] returns an [Engine] over a warehouse and some files. A [Session] of it
// runs SQL and streams [Rows] as Arrow batches, and [Engine.Serve] answers
// PostgreSQL clients. Package sqldriver puts it behind database/sql.
//
// An [Extension] adds formats and schemas (package source), functions (package
// udf) and plan nodes (package operator).
//
// Several engines that share a warehouse become a cluster through
// [Options.Cluster]. The package links no RPC library: the program chooses the
// transport.
package dfd

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/dfd-sql/dfd/distributed"
	"github.com/dfd-sql/dfd/internal/database"
	"github.com/dfd-sql/dfd/internal/door"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/extension"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/querylog"
	"github.com/dfd-sql/dfd/internal/session"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/internal/telemetry"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgwire"
	"github.com/dfd-sql/dfd/transport"
)

// Options describe an engine. Only Warehouse is required.
type Options struct {
	// Warehouse is the folder or URL that holds the catalog and the managed tables.
	Warehouse string
	// Retention is how long the history of managed tables is kept. Zero means
	// [DefaultRetention], and less than zero means that none is. Among the nodes
	// that are running, the longest counts.
	Retention time.Duration
	// QueryHistory is how long dfd.query_history keeps this engine's statements. Zero
	// means [DefaultQueryHistory], and less than zero means that none is recorded.
	QueryHistory time.Duration
	// Paths are files and folders to present as tables in the schema public.
	Paths []string
	// Stores holds a connector for each URL scheme that locations may have,
	// beside or in place of those for s3, https and http.
	Stores map[string]objstore.Connector
	// Extensions add sources, functions and plan nodes.
	Extensions []Extension

	// Password, if set, is that of the first superuser, dfd. From then on every
	// client of the warehouse needs a password, on any node.
	Password string
	// Insecure lets in anybody who connects while there is no password, and not
	// only the process's own OS user and root.
	Insecure bool
	// TLS, if set, lets PostgreSQL clients encrypt their connections. Plain ones
	// from other machines are then refused, at every front door.
	TLS *tls.Config
	// TLSOptional refuses only those plain connections that would carry a password.
	TLSOptional bool
	// BehindTLSProxy refuses none, since a proxy has encrypted their way over the network.
	BehindTLSProxy bool
	// AllowPaths, unless empty, are the only folders and URL prefixes that SQL
	// may name. The tables of Paths and of the warehouse work regardless.
	AllowPaths []string

	// Threads is how many threads compute at once. Zero means GOMAXPROCS.
	Threads int
	// MemoryLimit is the bytes that queries may hold in all. Zero means no limit.
	MemoryLimit int64
	// SpillDir takes what does not fit in memory. Empty means the system's
	// folder for temporary files.
	SpillDir string
	// CacheSize is the bytes of remote files to keep on the disk. Zero means none.
	CacheSize int64
	// CacheDir gets a private folder for those, which several engines may share.
	// Empty means the user's folder for caches, or else that for temporary files.
	CacheDir string
	// MaxSessions is how many sessions may be open at once, over all front doors.
	// One more is refused with SQLSTATE 53300. Zero means no limit.
	MaxSessions int
	// Settings are the defaults of the sessions' settings, by name.
	Settings map[string]string

	// TracerProvider, if set, gets one trace for each statement, and
	// MeterProvider the engine's metrics.
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
	// SlowQuery is how long a statement takes before it is logged, to
	// [log/slog.Default] like all else. Zero means never.
	SlowQuery time.Duration

	// Cluster, if set, is called once during Open to make the engine a node
	// of a cluster. The caller then has the transport deliver to [Engine.Worker].
	Cluster func(NodeInfo) (Cluster, error)
}

// The times of [Options] that name none.
const (
	DefaultRetention    = 24 * time.Hour
	DefaultQueryHistory = 7 * 24 * time.Hour
)

// NodeInfo is what a node tells its peers of itself.
type NodeInfo struct {
	// WarehouseID and Protocol must be the same on every node of a cluster.
	WarehouseID string
	Protocol    int
	Version     string
	Threads     int

	warehouse string
	stores    *objstore.Resolver
}

// Cluster connects a node to its peers.
type Cluster struct {
	// Name is the node's own, as Membership lists it.
	Name       string
	Transport  transport.Transport
	Membership transport.Membership
	// Placement chooses where the tasks of this node's queries run. Nil means [transport.RoundRobin].
	Placement transport.Placement
}

// Engine runs SQL. It is safe for concurrent use.
type Engine struct {
	sessions *session.Engine
	database *database.DB
	history  *querylog.Log
	tls      *tls.Config
	door     *door.Policy
}

// Open starts an engine. ctx bounds only the start. The caller closes the engine.
func Open(ctx context.Context, options Options) (*Engine, error) {
	defaults, err := defaultSettings(options.Settings)
	if err != nil {
		return nil, err
	}
	if options.Warehouse == "" {
		return nil, errors.New("no warehouse was given")
	}
	if options.Threads < 0 || options.MemoryLimit < 0 {
		return nil, fmt.Errorf("the threads (%d) and the memory limit (%d) cannot be negative", options.Threads, options.MemoryLimit)
	}
	if err := protectWarehouse(options.Warehouse); err != nil {
		return nil, err
	}
	threads := cmp.Or(options.Threads, runtime.GOMAXPROCS(0))
	connectors, err := schemes(options)
	if err != nil {
		return nil, err
	}
	stores := &objstore.Resolver{Schemes: connectors}
	named, known, err := confine(stores, options)
	if err != nil {
		return nil, err
	}
	scheduler := pipe.NewScheduler(threads)
	extensions := extension.NewRegistry(named, scheduler)
	functions, err := register(ctx, options.Extensions, extensions)
	if err != nil {
		return nil, err
	}
	pool := memory.NewPool(cmp.Or(options.MemoryLimit, math.MaxInt64))
	db, err := database.Open(ctx, database.Config{
		Warehouse: options.Warehouse, Paths: options.Paths, Stores: stores,
		Retention:  max(cmp.Or(options.Retention, DefaultRetention), 0),
		PathStores: known, NamedStores: named,
		Password: options.Password, SpillDir: options.SpillDir, Memory: pool, Extensions: extensions,
	})
	if err != nil {
		return nil, err
	}

	cluster := Cluster{Name: "local"}
	if options.Cluster != nil {
		info := NodeInfo{
			WarehouseID: db.ID(), Protocol: distributed.ProtocolVersion, Version: Version(), Threads: threads,
			warehouse: options.Warehouse, stores: stores,
		}
		if cluster, err = options.Cluster(info); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	node := distributed.Config{
		Name: cluster.Name, Version: Version(), Transport: cluster.Transport, Membership: cluster.Membership, Placement: cluster.Placement,
		Scheduler: scheduler, Memory: pool,
		Functions: functions, Extensions: extensions, SpillDir: options.SpillDir, Stores: known, PlanTypes: session.PlanTypes(),
	}
	node.Telemetry = telemetry.New(telemetry.Config{
		Node: cluster.Name, Traces: options.TracerProvider, Metrics: options.MeterProvider, SlowStatement: options.SlowQuery,
	})
	history, err := querylog.Open(ctx, querylog.Config{
		Node: cluster.Name, Warehouse: options.Warehouse, Stores: stores, Cache: extensions.Cache(),
		Keep: max(cmp.Or(options.QueryHistory, DefaultQueryHistory), 0), Telemetry: node.Telemetry,
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	sessions := session.NewEngine(session.Config{
		Node: node, Stores: named, Database: db, History: history, Defaults: defaults, MaxSessions: options.MaxSessions,
	})
	return &Engine{
		sessions: sessions, database: db, history: history, tls: options.TLS, door: newDoorPolicy(options, sessions),
	}, nil
}

func defaultSettings(given map[string]string) (values *settings.Values, err error) {
	values = settings.Defaults()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if values, err = values.With(name, given[name]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Serve answers the PostgreSQL clients that connect to listener. When ctx ends,
// it closes the listener and the connections, and returns nil.
//
// It admits the clients that [Engine.Admit] does. As these never send a password
// itself, they need TLS only where [Options.TLS] demands it.
func (e *Engine) Serve(ctx context.Context, listener net.Listener) error {
	return pgwire.Serve(ctx, listener, e.sessions, e.tls, e.door)
}

// Worker returns what the transport of [Options.Cluster] must deliver to.
func (e *Engine) Worker() transport.Worker { return e.sessions.Worker() }

// Close stops the engine's work in the background. Call it once Serve has returned.
func (e *Engine) Close() error {
	e.history.Close()
	return e.database.Close()
}

// Version returns the release of dfd that the program was built with.
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append([]*debug.Module{&build.Main}, build.Deps...) {
			if module.Path == "github.com/dfd-sql/dfd" && module.Version != "" && module.Version != "(devel)" {
				return module.Version
			}
		}
	}
	return "devel"
}
