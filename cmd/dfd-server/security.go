package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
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
	Insecure  bool     `help:"Allow listeners beyond loopback without DFD_PASSWORD and DFD_CLUSTER_SECRET."`

	password, secret string
	tls              *tls.Config // nil without a certificate
}

// load reads the secrets and the certificate.
func (s *security) load() error {
	s.password, s.secret = os.Getenv(passwordVariable), os.Getenv(secretVariable)
	if s.TLSCert == "" && s.TLSKey == "" {
		return nil
	}
	if s.TLSCert == "" || s.TLSKey == "" {
		return errors.New("--tls-cert and --tls-key must be given together")
	}
	certificate, err := tls.LoadX509KeyPair(s.TLSCert, s.TLSKey)
	if err != nil {
		return fmt.Errorf("--tls-cert %s, --tls-key %s: %w", s.TLSCert, s.TLSKey, err)
	}
	s.tls = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	return nil
}

// checkListener refuses an address that other machines could reach, unless the node is protected.
func (s *security) checkListener(flag, address string) error {
	at, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return fmt.Errorf("%s %s: %w", flag, address, err)
	}
	var missing []string
	if s.password == "" {
		missing = append(missing, passwordVariable+" (the password of the superuser dfd)")
	}
	if s.secret == "" {
		missing = append(missing, secretVariable+" (a long random text, the same on every node)")
	}
	if at.IP.IsLoopback() || s.Insecure || missing == nil {
		return nil
	}
	return fmt.Errorf("%s %s: anyone who reaches an address beyond loopback would be a superuser; set %s, or pass --insecure",
		flag, address, strings.Join(missing, " and "))
}
