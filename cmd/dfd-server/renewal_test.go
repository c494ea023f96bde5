package main

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
)

func TestARenewedCertificateIsTakenOnceItsKeyFits(t *testing.T) {
	dir := t.TempDir()
	flags := security{TLSCert: filepath.Join(dir, "cert.pem"), TLSKey: filepath.Join(dir, "key.pem")}
	write := func(path, kind string, der []byte) {
		if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	serves := func(der []byte) bool { return bytes.Equal(must(flags.tls.GetCertificate(nil)).Certificate[0], der) }

	old, renewed := must(selfSign([]string{"localhost"})), must(selfSign([]string{"localhost"}))
	write(flags.TLSCert, "CERTIFICATE", old.Certificate[0])
	write(flags.TLSKey, "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(old.PrivateKey)))
	if err := flags.load(); err != nil {
		t.Fatal(err)
	}
	write(flags.TLSCert, "CERTIFICATE", renewed.Certificate[0])
	if !serves(old.Certificate[0]) {
		t.Error("the old certificate went before the new key came")
	}
	write(flags.TLSKey, "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(renewed.PrivateKey)))
	if !serves(renewed.Certificate[0]) {
		t.Error("the renewed certificate is not served")
	}
}
