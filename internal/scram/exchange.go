package scram

import (
	"crypto"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	_ "crypto/sha512" // for the certificates that are signed with it
	"crypto/subtle"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// The names of the mechanisms. The second also proves that the client's TLS
// connection ends at this server, and not at somebody in between.
const (
	Mechanism      = "SCRAM-SHA-256"
	BoundMechanism = "SCRAM-SHA-256-PLUS"
)

// ErrWrongPassword is the failure of an exchange that was well formed.
var ErrWrongPassword = errors.New("the password is wrong")

// Exchange is the server's side of one attempt to log in. The caller offers
// [Exchange.Mechanisms], and then calls Challenge and Conclude once each.
type Exchange struct {
	Verifier Verifier
	// Binding is the [Binding] of the certificate that the client was shown, if any.
	Binding []byte

	// channel and nonce are what the client's last message must repeat.
	channel, nonce string
	transcript     string
}

// Binding returns the hash that ties an exchange to a certificate (RFC 5929's
// tls-server-end-point), or nil if its kind of signature defines none.
func Binding(certificate *x509.Certificate) []byte {
	var hash crypto.Hash
	switch certificate.SignatureAlgorithm {
	case x509.MD5WithRSA, x509.SHA1WithRSA, x509.ECDSAWithSHA1, x509.SHA256WithRSA, x509.SHA256WithRSAPSS, x509.ECDSAWithSHA256:
		hash = crypto.SHA256
	case x509.SHA384WithRSA, x509.SHA384WithRSAPSS, x509.ECDSAWithSHA384:
		hash = crypto.SHA384
	case x509.SHA512WithRSA, x509.SHA512WithRSAPSS, x509.ECDSAWithSHA512:
		hash = crypto.SHA512
	default:
		return nil
	}
	digest := hash.New()
	digest.Write(certificate.Raw)
	return digest.Sum(nil)
}

// Mechanisms returns those that the client may choose from.
func (e *Exchange) Mechanisms() []string {
	if e.Binding != nil {
		return []string{BoundMechanism, Mechanism}
	}
	return []string{Mechanism}
}

// Challenge answers the client's first message. The user name in it is ignored,
// since the client has already given one.
func (e *Exchange) Challenge(mechanism, message string) (string, error) {
	if !slices.Contains(e.Mechanisms(), mechanism) {
		return "", pgerror.New(pgerror.ProtocolViolation, "client selected an invalid SASL authentication mechanism")
	}
	fields := strings.SplitN(message, ",", 5)
	if len(fields) < 4 || !strings.HasPrefix(fields[2], "n=") || !strings.HasPrefix(fields[3], "r=") {
		return "", malformed("Expected the attributes \"n\" and \"r\".")
	}
	header := fields[0] + ",,"
	switch flag := fields[0]; {
	case fields[1] != "":
		return "", pgerror.Unsupported("an authorization identity in SCRAM")
	case mechanism == BoundMechanism && flag == "p=tls-server-end-point":
		e.channel = encode(append([]byte(header), e.Binding...))
	case mechanism == Mechanism && flag == "y" && e.Binding != nil:
		// Somebody in between has struck the bound mechanism from the offer.
		return "", pgerror.New(pgerror.InvalidAuthorization, "SCRAM channel binding negotiation error").
			WithDetail("The client supports SCRAM channel binding but thinks the server does not. However, this server does support channel binding.")
	case mechanism == Mechanism && (flag == "n" || flag == "y"):
		e.channel = encode([]byte(header))
	default:
		return "", malformed("The channel binding does not suit the mechanism.")
	}
	e.nonce = fields[3] + rand.Text()
	challenge := fmt.Sprintf("%s,s=%s,i=%d", e.nonce, encode(e.Verifier.salt), e.Verifier.iterations)
	e.transcript = message[len(header):] + "," + challenge
	return challenge, nil
}

// Conclude checks the client's proof, and returns the server's own.
func (e *Exchange) Conclude(message string) (string, error) {
	claims, encoded, _ := strings.Cut(message, ",p=")
	fields, proof := strings.SplitN(claims, ",", 3), decode(encoded)
	switch {
	case len(fields) < 2 || len(proof) != sha256.Size:
		return "", malformed("Expected the attributes \"c\", \"r\" and \"p\".")
	case fields[0] != "c="+e.channel:
		return "", pgerror.New(pgerror.InvalidAuthorization, "SCRAM channel binding check failed")
	case fields[1] != e.nonce:
		return "", malformed("Nonce does not match.")
	}
	transcript := e.transcript + "," + claims
	subtle.XORBytes(proof, proof, sign(e.Verifier.storedKey, transcript))
	if storedKey := sha256.Sum256(proof); !hmac.Equal(storedKey[:], e.Verifier.storedKey) {
		return "", ErrWrongPassword
	}
	return "v=" + encode(sign(e.Verifier.serverKey, transcript)), nil
}

func malformed(detail string) error {
	return pgerror.New(pgerror.ProtocolViolation, "malformed SCRAM message").WithDetail("%s", detail)
}
