package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"log/slog"
	"net"
	"os"
	"regexp"
	"slices"
	"time"
)

// ensureCertificate gives a node that other machines can reach a certificate of
// its own, unless it was given one. The key never leaves the process.
func (f *flags) ensureCertificate() error {
	addresses := []string{f.Listen, f.HTTPListen, f.FlightSQL}
	if f.tls != nil || !slices.ContainsFunc(addresses, beyondLoopback) {
		return nil
	}
	hostname, _ := os.Hostname() // The other names will do.
	hosts := slices.Concat([]string{"localhost", "127.0.0.1", "::1", hostname}, addresses, f.consoleHosts())
	certificate, err := selfSign(hosts)
	if err != nil {
		return fmt.Errorf("cannot make a certificate: %w", err)
	}
	f.tls = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	slog.Info("without --tls-cert, the node has made a certificate that clients cannot verify",
		"sha256", fmt.Sprintf("%X", sha256.Sum256(certificate.Certificate[0])))
	return nil
}

// selfSign returns a certificate for some hosts, each with or without a port. It uses
// ECDSA because browsers and SCRAM's channel binding both take that, unlike Ed25519.
func selfSign(hosts []string) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "dfd-server"},
		NotBefore:   time.Now().AddDate(0, 0, -1),
		NotAfter:    time.Now().AddDate(2, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if name, _, err := net.SplitHostPort(host); err == nil {
			host = name
		}
		switch ip := net.ParseIP(host); {
		case ip == nil && dnsName.MatchString(host):
			template.DNSNames = append(template.DNSNames, host)
		case ip != nil && !ip.IsUnspecified():
			template.IPAddresses = append(template.IPAddresses, ip)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

// dnsName matches the host names that a certificate can hold.
var dnsName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)
