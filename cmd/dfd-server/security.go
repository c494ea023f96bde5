package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
)

// The secrets have no flags, since any user of a machine can read a process's arguments.
const (
	passwordVariable = "DFD_PASSWORD"
	secretVariable   = "DFD_CLUSTER_SECRET"
)

// security holds the flags that say who may connect, and what SQL may touch.
type security struct {
	TLSCert   string   `name:"tls-cert" placeholder:"FILE" help:"Certificate chain, in PEM, that lets clients use TLS."`
	TLSKey    string   `name:"tls-key" placeholder:"FILE" help:"Private key of --tls-cert, in PEM."`
	AllowPath []string `placeholder:"PREFIX" help:"Folder or URL prefix that SQL may read and write. Repeatable. The default is everything, for superusers."`
	Insecure  bool     `help:"Without DFD_PASSWORD, let in anybody who can reach a listener, also beyond loopback."`

	BehindTLSProxy bool `name:"behind-tls-proxy" help:"Take plain connections from other machines, because a proxy in front of the node ends TLS."`

	password, secret string
	tls              *tls.Config // nil without a certificate
}

// load reads the secrets and the certificate.
func (s *security) load() error {
	s.password, s.secret = os.Getenv(passwordVariable), os.Getenv(secretVariable)
	if s.BehindTLSProxy && s.password == "" && !s.Insecure {
		return fmt.Errorf("--behind-tls-proxy: anybody who reaches the proxy would be a superuser; %s", passwordRemedy)
	}
	if s.TLSCert == "" && s.TLSKey == "" {
		return nil
	}
	if s.TLSCert == "" || s.TLSKey == "" {
		return errors.New("--tls-cert and --tls-key must be given together")
	}
	files := &certificateFiles{certPath: s.TLSCert, keyPath: s.TLSKey}
	if err := files.reload(); err != nil {
		return fmt.Errorf("--tls-cert %s, --tls-key %s: %w", s.TLSCert, s.TLSKey, err)
	}
	s.tls = &tls.Config{GetCertificate: files.get, MinVersion: tls.VersionTLS12}
	return nil
}

// checkListener refuses an address that other machines could reach, unless the node is protected.
func (s *security) checkListener(flag, address string) error {
	if _, err := net.ResolveTCPAddr("tcp", address); err != nil {
		return fmt.Errorf("%s %s: %w", flag, address, err)
	}
	if beyondLoopback(address) && s.password == "" && !s.Insecure {
		return fmt.Errorf("%s %s: an address beyond loopback needs a password; %s", flag, address, passwordRemedy)
	}
	return nil
}

const passwordRemedy = "set " + passwordVariable + " (that of the superuser dfd), or pass --insecure"

// beyondLoopback reports whether other machines could reach a listener. The empty address is none.
func beyondLoopback(address string) bool {
	at, err := net.ResolveTCPAddr("tcp", address)
	return address != "" && err == nil && !at.IP.IsLoopback()
}
