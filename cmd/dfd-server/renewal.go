package main

import (
	"bytes"
	"crypto/tls"
	"errors"
	"log/slog"
	"os"
	"sync"
)

// certificateFiles serves the certificate that two files hold now, so a renewed one needs no restart.
type certificateFiles struct {
	certPath, keyPath string

	mu sync.Mutex
	// cert and key are what the files held when they were last read.
	cert, key []byte
	current   *tls.Certificate
}

// reload reads the files. If they are not a pair, as halfway through a renewal, it keeps
// the certificate that it has. It returns that error only once.
func (c *certificateFiles) reload() error {
	cert, certErr := os.ReadFile(c.certPath)
	key, keyErr := os.ReadFile(c.keyPath)
	if c.current != nil && bytes.Equal(cert, c.cert) && bytes.Equal(key, c.key) {
		return nil
	}
	c.cert, c.key = cert, key
	if err := errors.Join(certErr, keyErr); err != nil {
		return err
	}
	certificate, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return err
	}
	if c.current != nil {
		slog.Info("took a renewed certificate", "file", c.certPath, "expires", certificate.Leaf.NotAfter)
	}
	c.current = &certificate
	return nil
}

// get is [tls.Config.GetCertificate]. Reading two small files costs little beside a handshake.
func (c *certificateFiles) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.reload(); err != nil {
		slog.Warn("--tls-cert or --tls-key has changed, but the old certificate stays", "cause", err)
	}
	return c.current, nil
}
