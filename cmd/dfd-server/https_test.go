package main

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

// distantListener makes its clients seem to be on another machine.
type distantListener struct{ net.Listener }

type distantConn struct{ net.Conn }

func (l distantListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return distantConn{conn}, err
}

func (distantConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)} }

func TestACertificateAddsHTTPSOnTheSamePort(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // of a certificate, and a client that trusts it
	defer donor.Close()
	blank := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	server, listener := site{console: blank, metrics: blank}.newServer(), listenAnywhere(t)
	defer server.Close()
	go serveHTTP(server, distantListener{listener}, &tls.Config{Certificates: donor.TLS.Certificates}) //nolint:errcheck // it ends with the test

	address := listener.Addr().String()
	for url, want := range map[string]string{
		"http://" + address + "/healthz": "http", "https://" + address + "/healthz": "https",
		"http://" + address + "/": "https", "https://" + address + "/": "https",
	} {
		response, err := donor.Client().Get(url)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != http.StatusOK || response.Request.URL.Scheme != want {
			t.Errorf("%s: got %s from %s", url, response.Status, response.Request.URL)
		}
	}
}
