package main

import (
	"fmt"
	"log/slog"
	"net"
	"os"

	"github.com/dfd-sql/dfd"
)

// startLog sends the log to standard error, in the form that the flags ask for.
func (f *flags) startLog() {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, options)
	if f.LogFormat == "json" {
		handler = slog.NewJSONHandler(os.Stderr, options)
	}
	slog.SetDefault(slog.New(handler))
}

// announce says how to connect: to a person, unless the log is for a program.
func (f *flags) announce(clients, web net.Addr) {
	dsn, console := "postgres://dfd@"+dialable(clients)+"/dfd", f.url("http", "https", web)
	if f.LogFormat == "json" {
		slog.Info("dfd-server is ready", "version", dfd.Version(), "connect", dsn, "console", console)
		return
	}
	fmt.Fprintf(os.Stderr, "dfd-server is ready. Connect with: psql %s\nThe console is at %s\n", dsn, console)
}

// url returns how a client on this machine reaches a listener. Over loopback it
// has no use for a certificate that the node made, which it could not verify.
func (f *flags) url(plainScheme, secureScheme string, listener net.Addr) string {
	address := dialable(listener)
	if f.TLSCert != "" || beyondLoopback(address) {
		return secureScheme + "://" + address
	}
	return plainScheme + "://" + address
}

// dialable returns how this machine reaches a listener, which may be on every interface.
func dialable(address net.Addr) string {
	if tcp, ok := address.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		address = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: tcp.Port}
	}
	return address.String()
}
