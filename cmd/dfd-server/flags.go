package main

import (
	"fmt"
	"log/slog"
	"math"
	"net"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/alecthomas/kong"

	"github.com/dfd-sql/dfd"
)

type flags struct {
	Paths []string `arg:"" optional:"" name:"path" help:"Files, folders or URLs (s3://, gs://, az://) to serve as tables."`

	Listen       string   `default:"127.0.0.1:5433" help:"Address for PostgreSQL clients."`
	RPCListen    string   `name:"rpc-listen" default:"127.0.0.1:0" help:"Address for the other nodes' requests; port 0 is any free one."`
	GossipListen string   `default:"127.0.0.1:7946" help:"Address for cluster membership, over TCP and UDP."`
	HTTPListen   string   `name:"http-listen" default:"127.0.0.1:8433" help:"Address for the console, /metrics, /healthz and /readyz."`
	HTTPHost     []string `name:"http-host" placeholder:"HOST" help:"Further host names by which browsers may reach the console."`
	FlightSQL    string   `name:"flight-sql-listen" placeholder:"HOST:PORT" help:"Address for Arrow Flight SQL clients. Without it, there is none."`
	Join         []string `placeholder:"HOST:PORT" help:"Gossip addresses of running nodes, tried until one answers."`
	Advertise    string   `placeholder:"HOST" help:"Address that the other nodes dial, if not that of the listeners."`

	security

	Warehouse   string   `default:"./dfd-data" help:"Folder or bucket URL of the catalog and the managed tables, the same on every node."`
	Threads     int      `placeholder:"N" help:"Threads that compute at once. The default is one for each core."`
	MemoryLimit byteSize `placeholder:"SIZE" help:"Memory that queries may hold, such as 512MB. The default is 70% of all."`
	SpillDir    string   `placeholder:"FOLDER" help:"Folder for what does not fit in memory. The default is the system's temporary folder."`

	CacheDir  string     `placeholder:"FOLDER" help:"Folder for copies of remote files. The default is the user's cache folder."`
	CacheSize sizeOrZero `default:"10GB" placeholder:"SIZE" help:"Disk that those copies may take, by default 10GB; 0 keeps none."`

	// A value may hold commas, as a search path does.
	Set map[string]string `placeholder:"NAME=VALUE" mapsep:";" help:"Default of a session setting. Repeatable."`

	MaxConnections int           `default:"1000" help:"Clients that the node serves at once; 0 is no limit."`
	Retention      time.Duration `default:"24h" help:"Time for which deleted rows and dropped tables can be restored; 0 keeps no history."`
	QueryHistory   time.Duration `default:"168h" help:"Time for which dfd.query_history keeps this node's statements; 0 records none."`
	DrainTimeout   time.Duration `default:"25s" help:"Time that running work gets to finish after SIGTERM."`

	LogFormat string        `enum:"text,json" default:"text" help:"Form of the log on standard error: text or json."`
	LogLevel  slog.Level    `default:"info" help:"Least severe messages to log: debug, info, warn or error."`
	SlowQuery time.Duration `default:"10s" help:"Log the statements that take this long; 0 logs none."`

	Pprof   bool             `hidden:"" help:"Serve profiles under /debug/pprof."`
	Version kong.VersionFlag `env:"-" help:"Print the release, and exit."`
}

func newParser(f *flags) (*kong.Kong, error) {
	return kong.New(f, kong.Name("dfd-server"), kong.DefaultEnvars("DFD"), kong.Vars{"version": "dfd-server " + dfd.Version()},
		kong.Help(printHelp), kong.Description("Serves Parquet, CSV and JSON files to PostgreSQL clients, alone or in a cluster."))
}

func parseFlags(args []string) (*flags, error) {
	var f flags
	parser, err := newParser(&f)
	if err != nil {
		return nil, err
	}
	if _, err := parser.Parse(args); err != nil {
		return nil, err
	}
	return &f, f.check()
}

func (f *flags) check() error {
	const mostThreads = 4096
	if f.Threads < 0 || f.Threads > mostThreads {
		return fmt.Errorf("--threads %d: must be between 1 and %d", f.Threads, mostThreads)
	}
	if f.Retention < 0 {
		return fmt.Errorf("--retention %s: cannot be negative", f.Retention)
	}
	if f.QueryHistory < 0 {
		return fmt.Errorf("--query-history %s: cannot be negative", f.QueryHistory)
	}
	if f.SlowQuery < 0 {
		return fmt.Errorf("--slow-query %s: cannot be negative", f.SlowQuery)
	}
	if f.MaxConnections < 0 || f.DrainTimeout < 0 {
		return fmt.Errorf("--max-connections %d, --drain-timeout %v: neither can be negative", f.MaxConnections, f.DrainTimeout)
	}
	for _, address := range f.Join {
		host, port, err := net.SplitHostPort(address)
		if number, _ := strconv.ParseUint(port, 10, 32); err != nil || host == "" || number == 0 || number > math.MaxUint16 {
			return fmt.Errorf("--join %s: must be the host and port of a node's --gossip-listen, such as 127.0.0.1:7946", address)
		}
	}
	if err := f.load(); err != nil {
		return err
	}
	for _, listener := range [][2]string{
		{"--listen", f.Listen}, {"--rpc-listen", f.RPCListen}, {"--gossip-listen", f.GossipListen}, {"--http-listen", f.HTTPListen},
	} {
		if err := f.checkListener(listener[0], listener[1]); err != nil {
			return err
		}
	}
	if f.FlightSQL != "" {
		return f.checkListener("--flight-sql-listen", f.FlightSQL)
	}
	return nil
}

// byteSize is a number of bytes, written with a unit. As in PostgreSQL, a
// kilobyte is 1,024 bytes.
type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	number := strings.TrimRightFunc(string(text), unicode.IsLetter)
	unit := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(string(text[len(number):])), "B"), "I")
	shift, known := map[string]int{"": 0, "K": 10, "M": 20, "G": 30, "T": 40}[unit]
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if n = math.Ldexp(n, shift); err != nil || !known || n < 1 || n > 1<<60 {
		return fmt.Errorf("%q is not a size such as 512MB or 4GB", text)
	}
	*b = byteSize(n)
	return nil
}

// sizeOrZero is a [byteSize] of something that can be switched off.
type sizeOrZero byteSize

func (s *sizeOrZero) UnmarshalText(text []byte) error {
	if strings.TrimRight(strings.ToUpper(string(text)), "KMGTIB ") == "0" {
		*s = 0
		return nil
	}
	return (*byteSize)(s).UnmarshalText(text)
}
