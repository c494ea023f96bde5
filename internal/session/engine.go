// Package session runs SQL for clients: text in, batches out.
//
// An [Engine] is what the sessions of one node share. A [Session] is one
// client's settings, transaction, prepared statements and portals, and is
// driven by one goroutine. Its methods mirror PostgreSQL's protocol, but know
// nothing of bytes on a wire: results go to a [Client].
//
// Every statement takes the same way. It is parsed once. Each time that it
// runs it is compiled, which gives a command: the columns of its result, and a
// function that makes the rows. Compiling binds its names, unless it is
// prepared and its earlier binding still holds. A query's function plans it and
// hands it to package distributed.
// Rows stream straight to the client, unless it wants a few at a time; then a
// cursor holds the query still in between.
package session

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dfd-sql/dfd/distributed"
	"github.com/dfd-sql/dfd/internal/database"
	"github.com/dfd-sql/dfd/internal/extension"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/querylog"
	"github.com/dfd-sql/dfd/internal/session/pgcatalog"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/internal/telemetry"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/transport"
)

// Config describes an engine.
type Config struct {
	// Node describes the node that runs the engine's queries.
	Node     distributed.Config
	Stores   *objstore.Resolver
	Database *database.DB
	// Defaults are the settings that sessions start from.
	Defaults *settings.Values
	// MaxSessions is how many may be open at once. Zero means no limit.
	MaxSessions int
	// History is where the engine records its statements. The caller closes it.
	History *querylog.Log
}

// Engine makes sessions. It is safe for concurrent use.
type Engine struct {
	node       *distributed.Node
	version    string
	functions  *function.Table
	memory     *memory.Pool
	trees      *treeBudget
	stores     *objstore.Resolver
	database   *database.DB
	defaults   *settings.Values
	started    time.Time
	telemetry  *telemetry.Telemetry
	extensions *extension.Registry
	history    *querylog.Log
	throttle   *throttle
	running    runningQueries

	maxSessions   int
	drainingSince atomic.Pointer[time.Time] // nil until then

	mu       sync.Mutex
	sessions map[uint32]*Session // by PID
}

// NewEngine returns an engine with no sessions.
func NewEngine(config Config) *Engine {
	if config.Node.Extensions == nil {
		config.Node.Extensions = extension.NewRegistry(config.Stores, nil)
	}
	e := &Engine{
		version: config.Node.Version, memory: config.Node.Memory, telemetry: config.Node.Telemetry,
		functions: config.Node.Functions.With(pgcatalog.Funcs()),
		stores:    config.Stores, database: config.Database,
		maxSessions: config.MaxSessions, defaults: config.Defaults.ForNode(config.MaxSessions),
		extensions: config.Node.Extensions, history: config.History, throttle: newThrottle(),
		started: time.Now(), sessions: map[uint32]*Session{},
	}
	e.trees = newTreeBudget(e.memory)
	config.Node.Functions, config.Node.Answer = e.functions, e.answer
	config.Node.Serve = e.database.Locks().Serve
	config.Node.Scratch = e.database.Scratch
	e.node = distributed.NewNode(config.Node)
	e.database.Locks().Join(e.node)
	e.reportSessions()
	return e
}

// Worker returns what the node's transport must deliver to.
func (e *Engine) Worker() transport.Worker { return e.node.Worker() }

// Login is what a client says of itself.
type Login struct {
	User, Database string
	// Address is the client's host and port.
	Address string
	// TLS describes the connection's encryption, and is zero without any.
	TLS pgcatalog.TLS
	// Settings are applied in order, and become what RESET returns to.
	Settings []Assignment
}

// Assignment gives a setting a value.
type Assignment struct{ Name, Value string }

// Connect opens a session whose statements end when ctx does. The caller has
// checked the password, and closes the session. The empty user is the first
// superuser, and so is any other name that no role has, unless passwords are needed.
func (e *Engine) Connect(ctx context.Context, login Login, client Client) (*Session, error) {
	s := &Session{
		engine: e, ctx: ctx, login: login, client: client, connected: time.Now(),
		statements: map[string]*Statement{}, portals: map[string]*Portal{},
	}
	if err := s.logIn(ctx); err != nil {
		return nil, err
	}
	s.stored = e.database.Connect(s.database.oid)
	if err := e.register(s); err != nil {
		s.stored.Close()
		return nil, err
	}
	s.stored.Txn().UseLocks(s.key.PID, func() { client.Disconnect(errLocksLost) })
	if err := s.checkConnectionLimits(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// register gives s its key. A PID is drawn at random from 31 bits, so that the
// nodes of a cluster need not agree on them.
func (e *Engine) register(s *Session) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.checkRoom(); err != nil {
		return err
	}
	for s.key.PID == 0 || e.sessions[s.key.PID] != nil {
		var random [8]byte
		_, _ = rand.Read(random[:]) // it never fails
		s.key = Key{PID: binary.BigEndian.Uint32(random[:]) & math.MaxInt32, Secret: binary.BigEndian.Uint32(random[4:])}
	}
	e.sessions[s.key.PID] = s
	return nil
}

func (e *Engine) unregister(s *Session) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.sessions, s.key.PID)
}
