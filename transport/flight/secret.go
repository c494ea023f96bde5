package flight

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// Option changes how [Listen] makes a transport.
type Option func(*options)

type options struct{ secret string }

// WithSecret makes the transport encrypt its connections, and speak only to
// nodes that have the same secret. The empty secret changes nothing.
func WithSecret(secret string) Option { return func(o *options) { o.secret = secret } }

// stretchRounds makes each guess at a secret dear, and a node's start no slower than a few milliseconds.
const stretchRounds = 1 << 14

var errOtherSecret = errors.New("the peer has another cluster secret")

// credentialsOf returns what secures both ends of a connection. With a secret
// that is mutual TLS, in which every node has the same key, derived from the
// secret, and accepts no other. So there are no certificates to hand out.
func credentialsOf(given []Option) (credentials.TransportCredentials, error) {
	var o options
	for _, apply := range given {
		apply(&o)
	}
	if o.secret == "" {
		return insecure.NewCredentials(), nil
	}
	seed, err := pbkdf2.Key(sha256.New, o.secret, []byte("dfd rpc"), stretchRounds, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	public, blank := key.Public().(ed25519.PublicKey), &x509.Certificate{}
	certificate, err := x509.CreateCertificate(rand.Reader, blank, blank, public, key)
	if err != nil {
		return nil, err
	}
	return credentials.NewTLS(&tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		// The handshake still proves that the peer holds the key of its certificate.
		ClientAuth: tls.RequireAnyClientCert, InsecureSkipVerify: true, SessionTicketsDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errOtherSecret
			}
			return nil
		},
	}), nil
}
