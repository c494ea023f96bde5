package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/dfd-sql/dfd"
)

// site is what --http-listen serves.
type site struct {
	console, metrics http.Handler
	// admit is [dfd.Engine.Admit].
	admit func(context.Context, dfd.Connection) error
	// unready says why the node should get no new clients, or nothing if it may.
	unready  func() string
	profiles bool
}

// consoleHosts returns the names that the operator has given this node.
func (f *flags) consoleHosts() []string {
	return append([]string{f.HTTPListen, f.Advertise}, f.HTTPHost...)
}

func (s site) newServer() *http.Server {
	mux := http.NewServeMux()
	mux.Handle("/", s.preferHTTPS(s.console))
	mux.Handle("GET /metrics", s.metrics)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if reason := s.unready(); reason != "" {
			http.Error(w, reason, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	if s.profiles {
		for name, handler := range map[string]http.HandlerFunc{
			"": pprof.Index, "profile": pprof.Profile, "symbol": pprof.Symbol, "trace": pprof.Trace,
		} {
			mux.Handle("GET /debug/pprof/"+name, s.preferHTTPS(handler))
		}
	}
	return &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
}
